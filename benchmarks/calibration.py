"""Does the Rasch fit find planted difficulties? All pupils are simulated.

python -m benchmarks.calibration writes figures/calibration/.
"""

from dataclasses import replace

import pandas as pd

from howhard.agreement.stage_plots import ability_models
from howhard.files.writer import write_csv
from howhard.paths import BUNDLED
from howhard.report.style import png
from howhard.report.tables import rounded
from howhard.stats.item_analysis import TOO_FEW, analyse_items
from howhard.stats.rasch import fit_rasch
from howhard.stats.simulated_logs import Platform, planted_bank, platform_log
from howhard.study.recovery import GROWING, compare_abilities, recovery_table

OUT = BUNDLED / "figures" / "calibration"
LOGS = {"adaptive": Platform(), "adaptive, growth": GROWING, "random, growth": replace(GROWING, choice="random")}
ROUGH = replace(GROWING, uneven=True, jumps=0.05, practice=0.3)
# A design's name, its platform, its number of items, and how many logs are drawn. The errors of one log
# move together, so coverage needs many logs.
DESIGNS = [
    (f"{choice}, rough", replace(ROUGH, choice=choice, pupils=pupils), items, logs)
    for choice in ("adaptive", "random", "forms")
    for pupils, items, logs in ((20, 40, 100), (200, 120, 40), (2000, 120, 12), (20_000, 120, 3))
]
DESIGNS += [
    ("adaptive, no change", Platform(pupils=500), 120, 20),
    ("adaptive, practice", replace(GROWING, pupils=500, practice=0.5), 120, 20),
    ("adaptive, repeats within sessions", replace(GROWING, pupils=500, repeats=True), 120, 20),
    ("one test", Platform("forms", 20, sessions=1, length=20, sigma=1), 20, 200),
    ("one test", Platform("forms", 200, sessions=1, length=20, sigma=1), 20, 200),
]


def walk_on(platform, items, logs):
    """Slope, coverage and flags of the default fit, over several logs."""
    found = []
    for seed in range(logs):
        planted = planted_bank(items, seed)
        fit = fit_rasch(platform_log(planted, platform, seed))
        table = fit.items.merge(analyse_items(fit))
        found.append(table.assign(domain=seed, planted=table.item_id.map(planted), converged=fit.converged))
    found = pd.concat(found)
    by_log = recovery_table(found)
    return {
        "slope": by_log.slope.mean(),
        "slope_se": by_log.slope.sem(),
        "covered": by_log.covered.mean(),
        "covered_se": by_log.covered.sem(),
        "too_few": found.flag.eq(TOO_FEW).mean(),
        "other_flags": (~found.flag.isin(["", TOO_FEW])).mean(),
        "converged": found.converged.mean(),
    }


def save(name, table):
    write_csv(rounded(table, 3).assign(respondents="simulated pupils"), OUT / f"{name}.csv")


if __name__ == "__main__":
    fits = pd.concat(compare_abilities(platform, 120, seed=0).assign(log=name) for name, platform in LOGS.items())
    (OUT / "abilities.png").write_bytes(png(ability_models(fits), "simulated pupils"))
    save("abilities", recovery_table(fits, ["log", "ability"]).reset_index())
    rows = []
    for name, platform, items, logs in DESIGNS:
        design = {"design": name, "pupils": platform.pupils, "items": items, "logs": logs}
        rows.append(design | walk_on(platform, items, logs))
        print(rows[-1], flush=True)
    save("recovery", pd.DataFrame(rows))
