import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """No test reads or writes the user's store."""
    monkeypatch.setenv("HOWHARD_CACHE", str(tmp_path / "cache"))
