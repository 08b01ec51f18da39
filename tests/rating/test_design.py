"""Designs, rounds and the fit, on a simulated judge."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import spearmanr

from howhard.judges.designs import linked_sets, ordered_pair
from howhard.rating.calls import Call, parse_ranking
from howhard.rating.evidence import consistency, fit_scores, tempered
from howhard.rating.formats import FORMATS, design_for
from howhard.rating.rounds import collect, least_calls
from howhard.rating.simulation import SimulatedJudge


def run(judge, format, budget, plan=(), ids=None, answer=None, **options):
    design = design_for(format, judge.soft, **options)
    return collect({"d": ids or judge.ids}, design, budget, answer or judge, plan)


@pytest.mark.parametrize("format", ["mixed", "pairwise", "ranking"])
@pytest.mark.parametrize("n", [2, 3, 7, 41])
def test_every_budget_from_the_least_is_kept_and_links_all_items(format, n):
    judge = SimulatedJudge(n, seed=n, soft=False)
    (least,) = least_calls({"d": judge.ids}, [], design_for(format, False))
    for budget in (least, least + 1, 3 * n + 2):
        plan, _ = run(judge, format, budget)
        assert len(set(plan)) == len(plan) <= budget
        assert len(plan) == budget or n < 41
        assert len(linked_sets(judge.ids, [call.items for call in plan])) == 1
        assert all(len(set(call.items)) == len(call.items) for call in plan)


@pytest.mark.parametrize("soft", [True, False])
def test_items_stand_first_and_second_equally_often_and_in_the_recorded_order(soft):
    pairs = [call.items for call in run(SimulatedJudge(soft=soft), "pairwise", 360, seed=5)[0]]
    first, second = (Counter(side) for side in zip(*pairs, strict=True))
    assert max(abs(first[item] - second[item]) for item in first | second) <= 2
    assert min((first + second).values()) >= 10
    assert all(pair == ordered_pair(*pair, 5) for pair in pairs)


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_recovers_what_the_judge_sees(format):
    judge = SimulatedJudge(soft=False, validity=1, alone_error=0.2)
    scores = fit_scores(judge.ids, run(judge, format, 360)[1]).items
    assert spearmanr(scores.score, judge.truth).statistic > 0.88


@pytest.mark.parametrize(("format", "rounds"), [("mixed", 2), ("pairwise", 2), ("ranking", 1), ("fine", 2)])
def test_a_slow_judge_gets_few_rounds(format, rounds):
    judge, asked = SimulatedJudge(soft=False), []
    run(judge, format, 360, answer=lambda calls: asked.append(calls) or judge(calls), waits=True)
    assert len(asked) == rounds


def test_only_hard_answers_get_close_pairs():
    def late_gaps(judge):
        late = run(judge, "pairwise", 360)[0][240:]
        return np.mean([abs(judge.seen[call.items[0]] - judge.seen[call.items[1]]) for call in late])

    assert late_gaps(SimulatedJudge(soft=False)) < 0.75 * late_gaps(SimulatedJudge())
    assert late_gaps(SimulatedJudge(cut_off=0.4)) < 0.75 * late_gaps(SimulatedJudge())


def test_new_items_keep_the_plan_and_are_compared_with_old_ones():
    judge = SimulatedJudge(80)
    old, _ = run(judge, "pairwise", 180, ids=judge.ids[:60])
    plan, answers = run(judge, "pairwise", 240, plan=old)
    new = set(judge.ids[60:])
    overlap = Counter(len(new.intersection(call.items)) for call in plan[180:])
    assert plan[:180] == old
    assert overlap[1] >= 15
    assert overlap[0] <= 12
    assert spearmanr(fit_scores(judge.ids, answers).items.score, list(judge.seen.values())).statistic > 0.93


def test_further_draws_come_out_of_the_budget_and_a_refused_item_stays_missing():
    judge = SimulatedJudge(30)

    def refusing(calls):
        return {call: None if judge.ids[0] in call.items else p for call, p in judge(calls).items()}

    plan, answers = run(judge, "mixed", 90, answer=refusing)
    assert len(plan) == 90
    assert max(call.draw for call in plan) == 2
    assert fit_scores(judge.ids, answers).items.score.isna().tolist() == [True] + [False] * 29


def test_position_is_fitted_and_se_matches_the_comparison_noise():
    judge = SimulatedJudge(300)
    fit = fit_scores(judge.ids, run(judge, "pairwise", 1200)[1])
    seen = pd.Series(judge.seen)
    error = fit.items.score - (seen - seen.mean()) / seen.std()
    assert fit.position == pytest.approx(judge.position, abs=0.15)
    assert (error / fit.items.se).std() == pytest.approx(1, abs=0.15)


def test_consistency_is_at_chance_for_a_judge_that_guesses():
    judges = [SimulatedJudge(100, soft=False, slope=slope) for slope in (0, 20)]
    guessing, sure = (consistency(judge.ids, run(judge, "pairwise", 400)[1]) for judge in judges)
    assert guessing == pytest.approx(0.5, abs=0.1)
    assert sure > 0.7


def test_the_temperature_of_a_judge_changes_nothing_and_cut_off_answers_lie_beyond_the_rest():
    logits = np.random.default_rng(0).normal(0, 3, 2000)
    p, temperature = tempered(expit(logits))
    np.testing.assert_allclose(tempered(expit(2 * logits))[0], p, atol=1e-6)
    cut = abs(logits) > 3
    guessed, estimate = tempered(np.where(cut, logits > 0, expit(logits)))
    assert estimate == pytest.approx(temperature, rel=0.06)
    assert abs(guessed[cut] - 0.5).min() > abs(guessed[~cut] - 0.5).max()


def test_a_judge_without_any_preference_gives_equal_scores():
    ids = list("abcd")
    answers = {Call("d", "pairwise", pair): 0.5 for pair in combinations(ids, 2)}
    assert fit_scores(ids, answers).items.score.tolist() == [0] * 4


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("[[CAB]]", (2, 0, 1)),
        ("Sure: [[Task C > task a, B]]", (2, 0, 1)),
        ("[[C]] [[A]] [[B]]", (2, 0, 1)),
        ("[[CA]]", None),
        ("[[CAA]]", None),
        ("[[CABD]]", None),
        ("CAB", None),
    ],
)
def test_a_ranking_names_each_item_once(text, order):
    assert parse_ranking(text, "ABC") == order
