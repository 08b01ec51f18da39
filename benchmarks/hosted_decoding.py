"""Do token probabilities help real hosted models? Hard against soft ratings, from the same published replies.

python -m benchmarks.hosted_decoding    downloads the kvl data, needs no key; writes figures/hosted/decoding.csv
"""

from pathlib import Path

import typer

from howhard.agreement.hosted import hard_against_soft
from howhard.datasets import load
from howhard.files.writer import write_csv
from howhard.paths import BUNDLED
from howhard.report.tables import rounded
from howhard.study.settings import load_study

RESAMPLES = 10_000


def main(out: Path = BUNDLED / "figures" / "hosted" / "decoding.csv") -> None:
    study, items = load_study("kvl"), load("kvl").items
    table = hard_against_soft(items[items.split == "test"], RESAMPLES, study.seed)
    write_csv(rounded(table, 6).assign(respondents=study.respondents), out)
    print(rounded(table, 3))


if __name__ == "__main__":
    typer.run(main)
