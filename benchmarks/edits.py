"""Record an editing study on other people's questions, without their text.

    python -m benchmarks.edits gsm8k --judges-file judges.toml

The judge and the panel are asked for whatever the store lacks, so judges.toml must describe the judge as a live
one, with a folder for its recordings. Of a rewrite, the recording keeps a patch to the prompt and the new answer.
Of a verdict it keeps the four checks, and of the panel's working only the answer.
"""

import json
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from howhard.editing.experiment import check_edits, choose_edits, choose_panel
from howhard.editing.grading import read_number
from howhard.editing.panel import answer_requests, originals_and_rewrites
from howhard.editing.rewriting import rewrite, rewrite_requests, verify_requests
from howhard.judges.asking import ask, ask_draws
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.patches import patched
from howhard.judges.recordings import add_to_recording
from howhard.judges.replies import Reply, answer_of, choice_of, is_cut_off, make_reply, tokens_of
from howhard.study.settings import Study, load_study


def saying(text: str, draw: Draw) -> Reply:
    """The draw's reply with another text."""
    return make_reply(text, draw.model, choice_of(draw.reply)["finish_reason"]) | {"usage": draw.reply.get("usage")}


def short_rewrite(draw: Draw) -> str:
    text = ""  # an unusable reply stays unusable
    if draw.value is not None:
        taken, item, answer = draw.value
        numbers = ", ".join(str(number + 1) for number in taken)
        text = f"CHANGE: {numbers}\nITEM: {item}\nWORKING:\nANSWER: {answer}" if taken else "CHANGE: none"
    return patched(saying(text, draw), draw.request)


def short_verdict(draw: Draw) -> str:
    checks = [f"{check}={'yes' if passed else 'no'}" for check, passed in (draw.value or {}).items()]
    return json.dumps(saying(" ".join(checks), draw))


def short_answer(draw: Draw) -> str:
    if draw.request.template == "edit_choose":  # a letter, with the probabilities of its rivals
        reply = saying(answer_of(draw.reply, draw.request.prefill), draw)
        choice_of(reply)["logprobs"] = {"content": tokens_of(draw.reply)}
        return json.dumps(reply)
    number = read_number(answer_of(draw.reply, draw.request.prefill), is_cut_off(draw.reply))
    return json.dumps(saying("" if number is None else f" Answer: {number}\n", draw))


def save(study: Study, judge: Judge, draws: Iterable[Draw], shorten: Callable[[Draw], str]) -> None:
    replies = {draw.request.key(judge.id): shorten(draw) for draw in draws if draw.raw}
    path, count = add_to_recording(judge, f"edits-{study.name}", replies)
    print(f"{count} replies added to {path}")


def record_edits(study: Study, judge: Judge, panel: list[Judge]) -> None:
    prompts, most = study.prompts, study.edit.changes
    possible = choose_edits(study, judge)
    rewrites = rewrite(judge, possible, prompts, most)
    edits = check_edits(study, judge, rewrites)
    for requests, shorten in (
        (rewrite_requests(possible, prompts, most), short_rewrite),
        (verify_requests(rewrites[rewrites.status == "rewritten"], prompts, most), short_verdict),
    ):
        save(study, judge, chain.from_iterable(ask_draws(judge, requests, [1] * len(requests))), shorten)
    for model in panel:
        save(study, model, ask(model, answer_requests(study, model, originals_and_rewrites(edits))), short_answer)


def main(
    study: str,
    judges_file: Annotated[Path, typer.Option(help="Describes the live judge.")],
    judge: Annotated[str | None, typer.Option(help="Who rewrites and verifies; the study's by default.")] = None,
    panel_via: str = "local",
) -> None:
    loaded, settings = load_study(study), {"file": judges_file}
    record_edits(loaded, loaded.one_judge(judge, settings), choose_panel(loaded, None, panel_via, settings))


if __name__ == "__main__":
    typer.run(main)
