"""Remake figures/gsm8k/edit*.csv and figures/bbh/edit*.csv.

    python benchmarks/edits.py --judge my-model --panel-via local

The rewrites and the panel's working repeat other people's questions, so no recording holds them: they stay
in the store of whoever runs this, and the tables keep ids and outcomes alone.
"""

from typing import Annotated

import typer

from howhard.editing import findings
from howhard.editing.experiment import answered_by, choose_panel, make_edits, result_tables
from howhard.editing.panel import answer_edits
from howhard.files.writer import write_csv
from howhard.report.tables import rounded
from howhard.study.settings import load_study


def main(
    judge: Annotated[str, typer.Option(help="Who rewrites and verifies.")],
    study: Annotated[list[str] | None, typer.Option(help="Repeatable; gsm8k and bbh by default.")] = None,
    panel: Annotated[list[str] | None, typer.Option(help="Repeatable; the study's by default.")] = None,
    panel_via: str | None = None,
) -> None:
    for loaded in map(load_study, study or ["gsm8k", "bbh"]):
        models, edits = choose_panel(loaded, panel, panel_via), make_edits(loaded, loaded.one_judge(judge))
        outcomes = answer_edits(models, edits, loaded.edit.max_tokens, loaded.prompts)
        respondents = answered_by(loaded, models).respondents
        for name, table in result_tables(edits, outcomes, judge).items():
            write_csv(rounded(table, 6).assign(respondents=respondents), loaded.publish / f"{name}.csv")
        print(loaded.name, findings.on_verifiers(edits), findings.on_panel(outcomes), sep="\n")
        print(*findings.on_shifts(outcomes), sep="\n")


if __name__ == "__main__":
    typer.run(main)
