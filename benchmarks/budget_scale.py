"""Time and memory of a whole `rate` run, from the table to the report, with a scripted judge.

python -m benchmarks.budget_scale
"""

import os
import re
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from howhard.files.writer import write_csv
from howhard.judges.config import scripted
from howhard.rating.calls import Call
from howhard.rating.job import rate
from howhard.rating.output import write_ratings
from howhard.rating.simulation import SimulatedJudge


def measure(n):
    simulated = SimulatedJudge(n, soft=False)

    def script(request):
        shown = tuple(re.findall(r"0-\d{5}", request.messages[-1]["content"]))  # each item's text is its id
        (estimates,) = simulated([Call("", "list", shown)]).values()
        return "\n".join(f"{place}: {100 * one.p_correct:.0f}" for place, one in enumerate(estimates, 1))

    items = pd.DataFrame(
        {"item_id": simulated.ids, "text": simulated.ids, "difficulty": simulated.truth[:20]}, index=simulated.ids
    )
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOWHARD_CACHE"], start = folder, time.process_time()
        ratings = rate(items, scripted("simulated", script), screen=False, plans=folder)
        write_ratings(ratings, Path(folder))
        return {
            "items": n,
            "calls": ratings.judges.calls.sum(),
            "cpu_seconds": round(time.process_time() - start, 1),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            "report_kb": (Path(folder) / "report.html").stat().st_size // 1024,
        }


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        table = pd.DataFrame(pool.map(measure, (1000, 2500, 5000, 10_000)))
    write_csv(table, Path(__file__).parents[1] / "figures" / "rating" / "scale.csv")
    print(table)
