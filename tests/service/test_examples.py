from pathlib import Path

import pytest

from eegauthd.config import load_config
from eegauthd.sources.factory import make_source

EXAMPLES = sorted((Path(__file__).parents[2] / "configs").glob("*.toml"))


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_an_example_config_names_live_sources_that_exist(file, paths):
    config = load_config(paths, file)
    assert {make_source(stream, config, paths).live for stream in config.streams} == {True}
