"""`eegauthd users`."""

import json
import os
import time
from typing import TYPE_CHECKING, Annotated

import typer

from eegauthd.cli.options import AsJson
from eegauthd.cli.terminal import notify
from eegauthd.errors import UserError
from eegauthd.paths import Paths
from eegauthd.text import aligned

if TYPE_CHECKING:
    from eegauthd.identity.template import Enrolment, Template

app = typer.Typer()
users = typer.Typer(help="List and remove enrolled people, their wearings, and guests.", no_args_is_help=True)
app.add_typer(users, name="users")

_SHORTEST_ID = 6


@users.command("list")
def list_users(as_json: AsJson = False) -> None:
    """Show the enrolled people and the guests, with which model and on which headset."""
    from eegauthd.store.kept_models import SHORT_ID

    templates = _templates(Paths.from_environment())
    if as_json:
        print(json.dumps([_summary(template) for template in templates]))
        return
    rows = [("NAME", "ENROLMENTS", "SECONDS", "MODEL", "HEADSET")]
    for each in templates:
        seconds = sum(enrolment.seconds for enrolment in each.enrolments)
        rows.append(
            (each.name, str(len(each.enrolments)), f"{seconds:.0f}", each.model[:SHORT_ID], str(each.montage))
        )
    print("\n".join(aligned(rows)) if templates else "Nobody is enrolled.")


@users.command()
def show(name: str, as_json: AsJson = False) -> None:
    """List the wearings that a person's template is made of."""
    from eegauthd.store.templates import TemplateStore

    wearings = TemplateStore(Paths.from_environment()).wearings(name)
    if not wearings:
        raise UserError(f"{name} is not enrolled")
    if as_json:
        print(
            json.dumps(
                [{"wearing": n, **_wearing(t.enrolments[0]), **_headset(t)} for n, t in wearings.items()]
            )
        )
        return
    rows = [("WEARING", "DATE", "SECONDS", "ORIGIN", "HEADSET")]
    for number, template in wearings.items():
        (own,) = template.enrolments
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(own.created))
        rows.append((str(number), date, f"{own.seconds:.0f}", own.origin, str(template.montage)))
    print("\n".join(aligned(rows)))


@users.command()
def forget(name: str, wearing: Annotated[int, typer.Argument(help="Its number in `users show`.")]) -> None:
    """Delete one wearing of a person."""
    from eegauthd.store.templates import TemplateStore

    paths = Paths.from_environment()
    if not TemplateStore(paths).forget(name, wearing):
        raise UserError(f"{name} has no wearing {wearing}; `eegauthd users show` lists them")
    _report_removal(paths, 1, user=name)


@users.command()
def remove(name: str) -> None:
    """Delete every enrolment of a person or a guest. A running daemon drops them."""
    from eegauthd.store.templates import TemplateStore

    paths = Paths.from_environment()
    if not (count := TemplateStore(paths).remove(name)):
        raise UserError(f"{name} is not enrolled")
    _report_removal(paths, count, user=name)


@users.command()
def retire(model: Annotated[str, typer.Argument(help="A model's id, as `users list` shows it.")]) -> None:
    """Delete everybody's enrolments with an old model, and its kept copy, to move on to a new one."""
    from eegauthd.store.kept_models import drop_model
    from eegauthd.store.templates import TemplateStore

    paths = Paths.from_environment()
    ids = {template.model for template in _templates(paths) if template.model.startswith(model)}
    if len(model) < _SHORTEST_ID or len(ids) != 1:
        raise UserError(f"{model} is not the id of one model in `eegauthd users list`")
    model_id = ids.pop()
    count = TemplateStore(paths).remove_model(model_id)
    drop_model(paths, model_id)
    _report_removal(paths, count, model=model_id)


def _templates(paths: Paths) -> list["Template"]:
    from eegauthd.store.templates import TemplateStore

    templates, problems = TemplateStore(paths).load()
    if problems and not templates:
        raise UserError(problems[0])
    for problem in problems:
        notify(f"eegauthd: {problem}")
    return templates


def _summary(template: "Template") -> dict[str, object]:
    wearings = [_wearing(each) for each in template.enrolments]
    return {"name": template.name, "guest": template.guest, **_headset(template), "enrolments": wearings}


def _headset(template: "Template") -> dict[str, object]:
    montage = template.montage
    return {"model": template.model, "device": montage.device, "sites": montage.sites, "rate": montage.rate}


def _wearing(enrolment: "Enrolment") -> dict[str, object]:
    return {"created": enrolment.created, "seconds": enrolment.seconds, "origin": enrolment.origin}


def _report_removal(paths: Paths, count: int, **what: str) -> None:
    from eegauthd.store.audit import AuditLog

    AuditLog(paths).record("remove", time.time(), uid=os.getuid(), enrolments=count, **what)
    print(f"Removed {count} enrolment{'s' * (count != 1)}.")
