"""Time a 3B model in this process, as it works through GSM8K questions that the editing study does not use."""

import os
import resource
import tempfile
import time

import typer

from howhard.editing.panel import answer_requests
from howhard.explain.items import planned_items
from howhard.judges.asking import ask
from howhard.study.settings import load_study


def main(judge: str = "smollm3-3b", questions: int = 60) -> None:
    study = load_study("gsm8k")
    (model,) = study.choose_judges(judge, {"via": "local"})
    requests = answer_requests(study, model, planned_items(study).query("split == 'generation'").head(questions))
    with tempfile.TemporaryDirectory() as empty_store:
        os.environ["HOWHARD_CACHE"] = empty_store
        start = time.perf_counter()
        draws = ask(model, requests)
        seconds = (time.perf_counter() - start) / len(draws)
    tokens = sum(draw.usage[1] for draw in draws) / len(draws)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10  # Linux counts in kilobytes
    print(f"{seconds:.1f} s an answer of {tokens:.0f} tokens, with the loading; {peak:,.0f} MB at most")


if __name__ == "__main__":
    typer.run(main)
