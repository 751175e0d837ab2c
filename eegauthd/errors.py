"""The error that users are meant to read, and text that is safe to show them."""


class UserError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would act on spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
