import hashlib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pandas as pd
import pytest

from howhard import datasets
from howhard.datasets import source
from howhard.errors import HowhardError, InputError

SHA256 = hashlib.sha256(b"data").hexdigest()


# The number and the digest of the items; of the answers, their number, the right ones and their digest.
PINNED = {
    "children": (213, "2e524ad9de6d7cfe", (49_114, 35_888, "e90e1ecd87154df5")),
    "gsm8k": (1319, "2cc0da171176355d", (197_850, 52_349, "2fa08d6f1db34ae7")),
    "bbh": (1646, "725832afa2e7e27c", (128_388, 56_517, "05d65c63b55523a8")),
    "winogrande": (1045, "b096eccc2a6db10e", None),
    "naep": (350, "4cd196eac9af53ed", None),
    "enem": (175, "9c13c20f2bf7de7b", None),
    "kvl": (22_548, "3e8e413f52bfcc41", None),
}


def digest(table):
    return hashlib.sha256(table.round(6).to_csv(index=False, lineterminator="\n").encode()).hexdigest()[:16]


@pytest.mark.download
@pytest.mark.parametrize("name", datasets.NAMES)
def test_a_data_set_is_the_pinned_one(name):
    data = datasets.load(name)
    log = data.responses
    answers = None if log is None else (len(log), log.correct.sum(), digest(log))
    assert (len(data.items), digest(data.items), answers) == PINNED[name]


@pytest.mark.download
def test_the_childrens_statements_are_marked_true_or_false():
    facts = datasets.load("children").items.dropna(subset="answer")
    truth = [pd.eval(text.replace("x", "*").replace("=", "==")) for text in facts.text]
    assert facts.answer.tolist() == ["true" if holds else "false" for holds in truth]
    assert len(facts) == 48 + 48 + 66


def test_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="children, gsm8k"):
        datasets.load("kids")


def test_mirror_files_must_exist_and_match(tmp_path, monkeypatch):
    monkeypatch.setenv("HOWHARD_DATA_MIRROR", str(tmp_path))
    with pytest.raises(InputError, match="missing"):
        source.fetch("file", SHA256)
    (tmp_path / "file").write_bytes(b"other")
    with pytest.raises(InputError, match="SHA-256"):
        source.fetch("file", SHA256)
    (tmp_path / "file").write_bytes(b"data")
    assert source.fetch("file", SHA256) == tmp_path / "file"


def test_an_archive_with_other_answers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("HOWHARD_DATA_MIRROR", str(tmp_path))
    archive = tmp_path / "OpenNeuroDatasets/ds001486/archive/2acded596f4fae019674add907b219fff13b9caf.zip"
    archive.parent.mkdir(parents=True)
    archive.write_bytes(b"half a download")
    with pytest.raises(InputError, match="damaged"):
        datasets.load("children")
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(
            "x/sub-001_ses-T1_task-Mult_run-01_events.tsv", "accuracy\tprime_stim\ttarget_stim\n1\t1 x 0 =\t0\n"
        )
    with pytest.raises(InputError, match="pinned data"):
        datasets.load("children")


def test_downloads_are_checked_and_cached(tmp_path, monkeypatch):
    for name in ("good", "bad"):
        (tmp_path / name).write_bytes(b"data" if name == "good" else b"other")
    monkeypatch.delenv("HOWHARD_DATA_MIRROR", raising=False)
    monkeypatch.setenv("HOWHARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(source, "GITHUB", f"http://127.0.0.1:{server.server_port}/")
        copy = source.fetch("good", SHA256)
        (tmp_path / "good").unlink()
        assert source.fetch("good", SHA256) == copy
        for name in ("bad", "absent"):
            with pytest.raises(HowhardError, match="Could not download"):
                source.fetch(name, SHA256)
        server.shutdown()
    assert copy.is_relative_to(tmp_path / "cache") and copy.read_bytes() == b"data"
