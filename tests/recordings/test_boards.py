import pytest

from eegauthd.recordings import boards
from eegauthd.sources.profiles import load_profiles


@pytest.mark.parametrize("board", [boards.CYTON, boards.DAISY, boards.GANGLION, boards.MUSE, boards.ATHENA])
def test_a_boards_files_agree_with_its_profiles(board):
    profiles = [profile for profile in load_profiles(None).values() if profile.family == board.family]
    assert board.rates[0] in {profile.rate for profile in profiles}
    assert {len(profile.sites) for profile in profiles} == {board.channels}
    assert not board.sites or {profile.sites for profile in profiles} == {board.sites}
