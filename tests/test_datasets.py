import hashlib
import os
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from howhard import datasets
from howhard.datasets import source
from howhard.errors import HowhardError, InputError

SHA256 = hashlib.sha256(b"data").hexdigest()


def expected(name, **options):
    folder = Path(os.environ.get("HOWHARD_DATA_MIRROR", "")) / ".." / "expected"
    if not folder.is_dir():
        pytest.skip("needs the reference tables beside HOWHARD_DATA_MIRROR")
    return pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, **options)


def wide(log):
    return log.pivot(index="user_id", columns="item_id", values="correct")


@pytest.mark.download
def test_children():
    data = datasets.load("children")
    assert_frame_equal(data.items.drop(columns="answer"), expected("children_items"))
    log = data.responses.assign(order=data.responses.groupby("session_id").cumcount())
    reference = expected("children_responses")
    assert_frame_equal(log[reference.columns], reference)
    assert log.domain.equals(log.item_id.map(data.items.set_index("item_id").domain))
    facts = data.items[data.items.domain.str.endswith("_facts")]
    assert data.items.answer.count() == len(facts)
    truth = [pd.eval(text.replace("x", "*").replace("=", "==")) for text in facts.text]
    assert facts.answer.tolist() == ["true" if holds else "false" for holds in truth]


@pytest.mark.download
def test_gsm8k():
    data = datasets.load("gsm8k")
    final = data.items.answer.str.split("####").str[1].str.strip().str.replace(",", "").astype("str")
    reference = expected("gsm8k_items", dtype=str)
    reference["answer"] = reference.answer.str.replace(",", "")
    assert_frame_equal(data.items.assign(answer=final), reference)
    assert_frame_equal(wide(data.responses), expected("gsm8k_matrix", index_col=0), check_names=False)


@pytest.mark.download
def test_bbh():
    data = datasets.load("bbh")
    assert_frame_equal(data.items, expected("bbh_items"))
    matrix = wide(data.responses)
    assert_frame_equal(matrix, expected("bbh_matrix", index_col=0), check_names=False)
    # A separate source for one task confirms the recovered order of the columns.
    other = expected("bbh_check_matrix", index_col=0).rename(lambda model: model.replace("/", "__"))
    ours, theirs = matrix.align(other, join="inner")
    assert (len(ours), ours.eq(theirs).all(axis=1).sum()) == (73, 72)


@pytest.mark.download
def test_winogrande():
    data = datasets.load("winogrande")
    assert data.responses is None
    assert_frame_equal(data.items, expected("winogrande_items").drop(columns=["slope", "intercept"]), atol=1e-6)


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
