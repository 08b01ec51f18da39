"""Paper 1's factorial design (section 3.3): the questions, a judge's raw replies, and their values."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd
from pydantic_core import from_json

from howhard.agreement.order import LEVELS
from howhard.errors import InputError
from howhard.judges.asking import gather
from howhard.judges.config import Judge
from howhard.judges.decoding import Format, parse_answer
from howhard.judges.designs import all_pairs
from howhard.judges.difficulty import draw_judgements, judgement, judgement_prompt
from howhard.judges.draws import Draw
from howhard.judges.items import whole_items
from howhard.judges.models import described
from howhard.judges.replies import answer_of, text_of
from howhard.judges.request import Request
from howhard.judges.spending import estimated_tokens, price
from howhard.study.settings import Study

QUESTION = ["domain", "format", "shots", "first", "second"]
SPENT = ["prompt_tokens", "reply_tokens", "seconds", "dollars"]
MOST_QUESTIONS = 2_000_000


def design(sample: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A row per question: every judged item alone (`second` is empty) and every pair, with and without examples."""
    judged = sample[sample.role == "judged"].groupby("domain").item_id
    if (count := int((judged.size() * (judged.size() + 1)).sum())) > MOST_QUESTIONS:
        raise InputError(
            f"All pairs of this sample take {count:,} calls, and the limit is {MOST_QUESTIONS:,}. "
            "Lower per_stratum, or use `howhard rate`, which needs a few calls per item."
        )
    rows = []
    for domain, ids in judged:
        pairs = all_pairs(ids, seed)
        rows += [(domain, "absolute", shots, item, "") for shots in LEVELS["shots"] for item in ids]
        rows += [(domain, "pairwise", shots, *pair) for shots in LEVELS["shots"] for pair in pairs]
    return pd.DataFrame(rows, columns=QUESTION)


def requests_for(questions: pd.DataFrame, sample: pd.DataFrame, study: Study) -> list[Request]:
    """The request for each row of `questions`."""
    requests = []
    rows = zip(*(questions[column].tolist() for column in QUESTION), strict=True)
    for (domain, format, shots), group in groupby(rows, key=lambda row: row[:3]):
        items = sample[sample.domain == domain]
        items = items.assign(text=[item.with_key for item in whole_items(items)])
        examples = items[items.role == "example"][["text", "percent"]].to_dict("records")
        context = study.context_of(domain).for_items(items).fields(domain)
        request = judgement_prompt(format, context, examples if shots == "few-shot" else (), study.prompts)
        text = dict(zip(items.item_id, items.text, strict=True))
        requests += [request(first=text[a], second=text[b]) if b else request(item=text[a]) for *_, a, b in group]
    return requests


def _call(judge: Judge, draw: Draw) -> tuple:
    tokens = draw.usage or (estimated_tokens(draw.request), None)
    dollars = price(judge, *draw.usage) if draw.usage and judge.input_price is not None else None
    return draw.request.draw, draw.request.prefill, draw.raw or "null", *tokens, draw.seconds, dollars


def elicit(judge: Judge, questions: pd.DataFrame, requests: list[Request]) -> pd.DataFrame:
    """A row per call: its question, the raw reply as JSON (`null` if the call failed), and what it took."""
    draws = draw_judgements(judge, requests, questions.format.tolist())
    calls = pd.DataFrame(
        [_call(judge, draw) for group in draws for draw in group], columns=["draw", "prefill", "reply", *SPENT]
    )
    calls = calls.astype(dict.fromkeys(SPENT, float))
    number = np.repeat(np.arange(len(draws)), [len(group) for group in draws])
    asked = questions.iloc[number].reset_index(drop=True).assign(question=number)
    return asked.join(calls).assign(judge=judge.name, note=described(judge), sampled=not judge.has_logprobs)


def elicit_all(judges: Sequence[Judge], questions: pd.DataFrame, requests: list[Request]) -> pd.DataFrame:
    """Every judge's replies."""
    replies = gather(partial(elicit, judge, questions, requests) for judge in judges)
    return pd.concat(replies, ignore_index=True)


def reply_texts(replies: pd.DataFrame) -> list[str]:
    return [text_of(from_json(raw) or {}, prefill) for raw, prefill in zip(replies.reply, replies.prefill, strict=True)]


def _decoded(calls: list[tuple], format: Format, sampled: bool) -> dict:
    """One question's values from its calls, each of which ends in the raw reply and its prefill."""
    replies = [(from_json(reply), prefill) for *_, reply, prefill in calls]
    decoded = judgement(replies, format, sampled)
    # With token probabilities, a further call only completes the first, and is no pass of its own.
    written = [parse_answer(answer_of(reply or {}, prefill), format) for reply, prefill in replies] if sampled else []
    return vars(decoded) | {"passes": [answer for answer in written if answer is not None] or [decoded.hard]}


def decode_replies(replies: pd.DataFrame) -> pd.DataFrame:
    """A row per judge and question: hard, soft, how the soft value came about or why a value is missing.

    `passes` lists every hard answer of a judge that was asked the question several times. `hard` is the first.
    """
    columns = ("judge", "question", "format", "sampled", "reply", "prefill")
    rows = zip(*(replies[name].tolist() for name in columns), strict=True)
    values = [
        _decoded(list(calls), format, sampled)
        for (_, _, format, sampled), calls in groupby(rows, key=lambda row: row[:4])
    ]
    by_question = replies.groupby(["judge", "question"], sort=False)
    spent = by_question[SPENT].sum(min_count=1).assign(calls=by_question.size()).reset_index(drop=True)
    asked = by_question.head(1)[["judge", "note", "sampled", *QUESTION]].reset_index(drop=True)
    return asked.join(pd.DataFrame(values).drop(columns=["p_one", "fraction"])).join(spent)
