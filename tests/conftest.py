import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public networks."""
    folder = Path(os.environ.get("BEFRIEND_DATA", ""))
    if not (folder / "words.txt").is_file():
        pytest.skip("BEFRIEND_DATA does not name the folder of public networks")
    return folder
