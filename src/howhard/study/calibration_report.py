"""A calibration on one page, however many items it has. The flagged items come first."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from howhard.files.columns import ID, ONE_DOMAIN
from howhard.report.pages import render
from howhard.report.style import COLOURS, GREY, label, panels, png
from howhard.stats.item_analysis import BELOW_CHANCE, FEWEST_ANSWERS, MISKEYED, NO_SEPARATION, TOO_FEW
from howhard.study.calibration import Calibration
from howhard.study.calibration_notes import NOT_CONVERGED, flag_note

MOST_ROWS = 40
MOST_PANELS = 6
# The most urgent first.
ADVICE = {
    MISKEYED: "Strong pupils get it wrong more often than weak ones. Check the key.",
    BELOW_CHANCE: "Fewer get it right than guessing would give. Check the key, and look for a misleading option.",
    NO_SEPARATION: "Strong pupils do little better on it than weak ones. It may be unclear, or test something else.",
    TOO_FEW: f"It has under {FEWEST_ANSWERS} answers, so its numbers are rough.",
}
POPULATION = {
    "walk": "these pupils as they were in their first session, meeting the item for the first time",
    "session": "these pupils over all their sessions, each pupil counting once",
    "fixed": "these pupils",
}


def items_and_pupils(calibration: Calibration) -> Figure:
    """Each item's discrimination against its difficulty, over the spread of the pupils' abilities."""
    domains = calibration.fits.domain[:MOST_PANELS]
    title = "Sound items lie well above zero, and near the pupils"
    figure, axes = panels(title, len(domains), size=(3.2, 3.0), sharey=True)
    for panel, domain in zip(axes, domains, strict=True):
        items = calibration.difficulties[calibration.difficulties.domain == domain]
        counts, edges = np.histogram(calibration.abilities.ability[calibration.abilities.domain == domain], "sturges")
        panel.stairs(0.2 * counts / counts.max(), edges, fill=True, color="#e5e5e5", label="pupils' abilities")
        panel.axhline(0, color=GREY, linewidth=0.8)
        for rows, marker, colour, name in (
            (items[items.flag == ""], "o", COLOURS[0], "item"),
            (items[items.flag != ""], "X", COLOURS[1], "flagged item"),
        ):
            size = 6 if len(items) < 100 else 3
            panel.plot(rows.difficulty, rows.discrimination, marker, color=colour, ms=size, label=name)
        panel.set(title="" if domain == ONE_DOMAIN else label(domain)[:40], xlabel="difficulty (logits)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.supylabel("discrimination")
    return figure


def report(source: str, calibration: Calibration, ability: str, notes: list[str], options: pd.DataFrame | None) -> str:
    """The page. `source` names the file of answers, and `options` has the options' shares."""
    items = calibration.difficulties.sort_values(["domain", "difficulty"])
    if options is not None:
        shown = options.option + np.where(options.is_key, "* ", " ") + options.share.map("{:.0%}".format)
        listed = shown.groupby([options.domain, options.item_id]).agg(", ".join)
        items = items.join(listed.rename("options (* is the key)"), on=ID)
    items.insert(2, "flag", items.pop("flag"))
    fits = calibration.fits.assign(pupils=calibration.fits.domain.map(calibration.abilities.domain.value_counts()))
    moves = ["growth", "step_sd", "practice"] if fits.growth_se.notna().any() else []
    scales = fits[["domain", "pupils", "reliability", "sigma", *moves]]
    if len(fits) == 1:
        items, scales = items.drop(columns="domain"), scales.drop(columns="domain")
    flagged = pd.concat(items[items.flag == flag] for flag in ADVICE)
    steps = np.unique(np.linspace(0, len(items) - 1, MOST_ROWS).round().astype(int))
    return render(
        "calibration.html",
        f"Item analysis of {source}",
        verdict=[flag_note(items)] if fits.converged.all() else [NOT_CONVERGED, flag_note(items)],
        flagged=flagged.head(MOST_ROWS),
        n_flagged=len(flagged),
        advice={flag: text for flag, text in ADVICE.items() if flag in set(flagged.flag)},
        notes=notes,
        figure=png(items_and_pupils(calibration)),
        scales=scales,
        population=POPULATION[ability],
        items=items.iloc[steps],
        n_items=len(items),
    )
