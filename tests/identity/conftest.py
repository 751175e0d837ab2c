import pytest

from tests.support.wearing import wearer


@pytest.fixture
def ada():
    return wearer("ada")
