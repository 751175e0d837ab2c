"""Turns `--source` into a source."""

from pathlib import Path

from eegauthd.config import Config, Stream
from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.paths import Paths
from eegauthd.sources.base import Source, SourceError
from eegauthd.sources.board import BoardSource
from eegauthd.sources.layout import Metadata, layout
from eegauthd.sources.lsl import LslSource
from eegauthd.sources.paced import FileSource
from eegauthd.sources.profiles import Profiles, load_profiles, require_profile
from eegauthd.sources.simulator import MONTAGE, SimSource


def make_source(stream: Stream, config: Config, paths: Paths) -> Source:
    """The stream's source, not yet opened."""
    kind, _, name = (stream.source or "").partition(":")
    profiles = load_profiles(paths)
    if stream.device:
        require_profile(profiles, stream.device)
    if kind.lower() != "file" and (stream.rate is not None or stream.unit is not None):
        raise UserError("`rate` and `unit` are for files; a live headset's come from its stream or profile")
    match kind.lower() if name else None:
        case "lsl":
            return LslSource(name, stream, profiles, config.lsl_scope)
        case "brainflow":
            return BoardSource(require_profile(profiles, name), stream, profiles)
        case "file":
            return FileSource(Path(name).expanduser(), stream, paths)
        case "sim":
            return SimSource(name, _simulated_montage(stream, profiles))
    raise UserError(
        f"{stream.source!r} is not a source; write lsl:NAME, brainflow:PROFILE, file:PATH or sim:NAME"
    )


def _simulated_montage(stream: Stream, profiles: Profiles) -> Montage:
    profile = require_profile(profiles, stream.device) if stream.device else None
    metadata = Metadata(
        labels=stream.sites or (profile and profile.sites) or MONTAGE.sites,
        rate=(profile and profile.rate) or MONTAGE.rate,
        device=MONTAGE.device,
    )
    try:
        return layout(metadata, stream, profiles)[0]
    except SourceError as error:  # waiting will not help
        raise UserError(str(error)) from error
