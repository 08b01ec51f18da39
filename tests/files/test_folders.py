"""A result folder is one job's, and whole."""

from pathlib import Path

import pytest

from howhard.errors import InputError
from howhard.files.folders import MANIFEST, Job, output_folder, staged
from howhard.files.writer import write_text


def write(out, job, names, text="new"):
    with staged(out, job) as folder:
        for name in names:
            write_text(text, folder / name)


def held(out):
    files = [path for path in out.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(out).as_posix(): path.read_text() for path in files}


def test_our_stale_files_go_and_the_users_stay(tmp_path):
    write(tmp_path, Job("rate"), ["ratings.csv", "reasons.csv", "options.csv", "tables/given.csv"], "old")
    for name in ("options.csv", "mine.txt", "plans/plan.json", ".running-killed/half.csv"):
        write_text("mine", tmp_path / name)
    write(tmp_path, Job("rate", (tmp_path / "tables/given.csv",)), ["ratings.csv"])
    kept = dict.fromkeys(["options.csv", "mine.txt", "plans/plan.json"], "mine")
    assert held(tmp_path) == kept | {"ratings.csv": "new", "tables/given.csv": "old"}


@pytest.mark.parametrize(
    ("command", "table", "stale"),
    [("rate", "ratings.csv", "reasons.csv"), ("run", "correlations.csv", "stages/replies/other.parquet")],
)
def test_a_folder_without_a_manifest_is_known_by_its_tables(tmp_path, command, table, stale):
    write(tmp_path, None, [table, stale, "report.html"], "old")
    with pytest.raises(InputError, match=f"holds results of `howhard {command}`"):
        output_folder(tmp_path, "name", Job("validate"))
    write(tmp_path, Job(command), [table, "report.html"])
    assert held(tmp_path) == {table: "new", "report.html": "new"}


def test_a_run_that_is_alive_keeps_its_scratch_folder(tmp_path):
    with staged(tmp_path) as first:
        write_text("first", first / "a.txt")
        write(tmp_path, None, ["b.txt"])
    assert held(tmp_path) == {"a.txt": "first", "b.txt": "new"}


@pytest.mark.parametrize("locked", ["ratings.csv", "reasons.csv"])
def test_a_file_that_excel_holds_leaves_the_whole_folder_as_it_was(tmp_path, monkeypatch, locked):
    write(tmp_path, Job("rate"), ["domains.csv", "ratings.csv", "reasons.csv"], "old")
    before, move = held(tmp_path), Path.replace

    def as_on_windows(source, target):
        if tmp_path / locked in (source, target):
            raise PermissionError(13, "The file is used by another process")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match=f"{locked} cannot be replaced"):
        write(tmp_path, Job("rate"), ["domains.csv", "judges.csv", "ratings.csv"])
    assert held(tmp_path) == before


def test_an_input_is_never_replaced(tmp_path):
    write_text("mine", tmp_path / "tables" / "items.csv")
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path, Job("run", (tmp_path / "tables" / "items.csv",)), ["tables/items.csv"])
    assert held(tmp_path) == {"tables/items.csv": "mine"}


def test_two_inputs_of_one_name_do_not_share_a_default_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = (Job("rate", (Path(folder, "items.csv"),)) for folder in "ab")
    for job in (a, b):
        write_text("items", job.inputs[0])
    write(out := output_folder(None, "items", a), a, ["ratings.csv"])
    assert output_folder(None, "items", a) == output_folder(out, "items", b) == out
    with pytest.raises(InputError, match=r"results for .*a.items\.csv"):
        output_folder(None, "items", b)
