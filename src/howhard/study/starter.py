"""`howhard init`: a folder in which to start one's own study."""

import shutil
from pathlib import Path

from howhard.errors import InputError
from howhard.files.reader import read_table
from howhard.files.writer import write_csv
from howhard.paths import BUNDLED

DOMAIN = "addition"  # the example study's recordings answer this part of it, so the starter runs with no key


def write_starter(folder: Path) -> str:
    """Write a study file, sample tables and the notebooks, and return what to do next. Overwrites nothing."""
    copies = {folder / "study.toml": BUNDLED / "data" / "starter.toml"}
    copies |= {folder / "notebooks" / path.name: path for path in (BUNDLED / "notebooks").glob("*.ipynb")}
    samples = {"items.csv": "items.csv", "responses.csv": "responses.csv.gz"}
    if taken := [path for path in [*copies, *(folder / name for name in samples)] if path.exists()]:
        raise InputError(f"{taken[0]} exists already, so nothing was written. Choose another folder.")
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    for target, source in copies.items():
        shutil.copyfile(source, target)
    for name, source_name in samples.items():
        table = read_table(BUNDLED / "data" / "example" / source_name, ["item_id", "domain"], others=True)
        write_csv(table[table.domain == DOMAIN], folder / name)
    return (
        f"Wrote {folder}. Its sample pupils are simulated. In that folder:\n"
        "  howhard run study.toml     runs it as it is, with no key\n"
        '  jupyter lab notebooks      opens the notebooks; set study = "../study.toml" in each\n'
        "Then put in your own items.csv and responses.csv, and edit study.toml."
    )
