"""Asks which pins are in use and where their electrodes sit."""

from functools import partial

from msgspec.structs import replace

from eegauthd.cli.wizard.electrodes import unused
from eegauthd.cli.wizard.questions import Questions
from eegauthd.config import Stream
from eegauthd.dsp.montage import site_key
from eegauthd.errors import UserError
from eegauthd.events import Quality
from eegauthd.sources.layout import UNUSED
from eegauthd.text import printable


def with_every_pin(stream: Stream) -> Stream:
    """`stream`, with no channel left out and a model that takes any."""
    sites = stream.sites and tuple(
        f"pin{k}" if site == UNUSED else site for k, site in enumerate(stream.sites, 1)
    )
    return replace(stream, sites=sites, channels=None, model=None)


def ask_wiring(stream: Stream, grades: dict[str, Quality], questions: Questions) -> Stream:
    """`stream` as it is wired. `grades` has every pin, in order. Pins left out before are proposed too."""
    names, pins = list(grades), range(1, len(grades) + 1)
    proposed = sorted({*unused(grades), *_left_out(stream, names)})
    if len(proposed) == len(names):  # it has been wired anew
        proposed = unused(grades)
    answer = ",".join(map(str, proposed)) or "none"
    left_out = questions.ask("Pins to leave out", answer, partial(_parse_pins, count=len(names)))
    kept = [pin for pin in pins if pin not in left_out]
    usual = [names[pin - 1] for pin in kept]
    print("A site is where an electrode sits: a 10-20 name such as Fp1, or your own.")
    question = f"Sites of pins {','.join(map(str, kept))}"
    sites = questions.ask(question, printable(",".join(usual)), partial(_parse_sites, count=len(kept)))
    if sites == usual and not stream.sites and not str(stream.source).lower().startswith("brainflow:"):
        return replace(stream, channels=tuple(sites) if left_out else None)  # labels may come in any order
    wired = dict(zip(kept, sites, strict=True))
    return replace(stream, sites=tuple(wired.get(pin, UNUSED) for pin in pins), channels=None)


def _left_out(stream: Stream, names: list[str]) -> set[int]:
    wanted = {site_key(name) for name in stream.channels or names}
    return {pin for pin, name in enumerate(names, 1) if site_key(name) not in wanted} | {
        pin for pin, site in enumerate(stream.sites or (), 1) if site == UNUSED
    }


def _parse_pins(answer: str, count: int) -> set[int]:
    words = [] if answer.strip().lower() == "none" else answer.replace(",", " ").split()
    if not set(words) <= {str(pin) for pin in range(1, count + 1)}:
        raise UserError(f"give pins from 1 to {count}, such as 3,4, or none")
    if len(set(words)) == count:
        raise UserError("keep at least one pin")
    return set(map(int, words))


def _parse_sites(answer: str, count: int) -> list[str]:
    sites = [site.strip() for site in answer.split("," if "," in answer or count == 1 else None)]
    if len(sites) != count or len({site_key(site) for site in sites} - {"", UNUSED}) != count:
        raise UserError(f"give {count} different names, with commas between them")
    return sites
