import pytest

import analysis


@pytest.fixture
def read(tmp_path):
    """Save text or bytes under a name, and read it as a user's file."""

    def save_and_read(content, name="edges.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return analysis.read(tmp_path / name, **options)

    return save_and_read
