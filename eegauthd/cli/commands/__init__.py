"""Each module here has a Typer `app`. Heavy imports stay inside the commands, so help is quick."""
