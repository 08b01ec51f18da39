import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """No test reads or writes the user's store or cache: this variable moves both."""
    monkeypatch.setenv("HOWHARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HOWHARD_ENCODING", raising=False)


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tmp_path / "t.csv"

    return write
