"""From a bank to the tables of paper 1, with scripted judges."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from howhard.agreement import findings
from howhard.agreement.correlations import agreement, by_pass, effect, only, over_baselines, true_false
from howhard.agreement.elicitation import decode_replies, design, elicit, requests_for
from howhard.agreement.estimates import score_items, transitivity
from howhard.agreement.references import by_truth, with_criterion
from howhard.agreement.sampling import draw_sample
from howhard.errors import InputError
from howhard.judges.config import scripted
from howhard.judges.replies import scripted_reply
from howhard.report.tables import committed, published
from howhard.stats.ceiling import noise_ceiling
from howhard.stats.rasch import expected_p_correct
from howhard.study.baselines import number_size, text_length
from howhard.study.settings import Sample, load_study

STUDY = load_study("example")


def bank(count, domain="addition"):
    difficulty = np.linspace(-2, 2, count)
    ids = [f"{n:03}" for n in range(count)]
    table = pd.DataFrame({"domain": domain, "item_id": ids, "text": ids, "difficulty": difficulty, "relative_se": 0.1})
    return table.assign(p_correct=expected_p_correct(difficulty, 1))


def judged(items, script, **settings):
    """Estimates beside their criterion, every item being judged."""
    examples = items.head(2).assign(role="example", percent=50, item_id=["x", "y"])
    sample = pd.concat([examples, items.assign(role="judged")])
    questions = design(sample, 0)
    replies = elicit(scripted("scripted", script, **settings), questions, requests_for(questions, sample, STUDY))
    return with_criterion(score_items(decode_replies(replies)), sample)


def always_right(request):
    if "item" in request.fields:
        return scripted_reply("[[", "0", ".", {str(9 - int(request.fields["item"])): 0.9, "x": 0.1}, "]]")
    harder = int(request.fields["first"] > request.fields["second"])
    return scripted_reply("[[", {str(harder): 0.9, str(1 - harder): 0.1}, "]]")


def test_a_judge_that_is_always_right_scores_plus_one_in_every_configuration():
    items = bank(3).assign(difficulty=[-1, 0, 1])
    cells = agreement(judged(items, always_right, top_k=5), 100, 0).judges.cells
    assert list(cells.rho) == pytest.approx([1] * 8)


def test_cells_that_a_judge_cannot_fill_say_so():
    cells = agreement(judged(bank(5), lambda r: "[[0.5]]" if "item" in r.fields else "[[1]]"), 100, 0).judges.cells
    assert set(only(cells, decision="soft").remark) == {"not filled: one draw, no log-probabilities"}
    assert set(only(cells, decision="hard", format="absolute").remark) == {"undefined: all scores are equal"}
    assert only(cells, decision="soft").rho.isna().all()


def test_an_item_whose_every_pair_is_refused_stays_missing():
    def script(request):
        return "No." if "004" in request.fields.values() else always_right(request)

    estimates = only(judged(bank(8), script, top_k=5), format="pairwise", decision="hard", shots="zero-shot")
    assert list(estimates.item_id[estimates.score.isna()]) == ["004"]
    assert "7 missing" in estimates.remark.iloc[0]


def test_hard_answers_are_averaged_over_passes_and_the_interval_allows_for_a_bad_pass():
    def script(request):
        if "item" not in request.fields:
            return "[[1]]"
        number = int(request.fields["item"])
        return f"[[0.{number if request.draw == 0 else 9 - number}]]"  # the first pass is backwards

    estimates = only(judged(bank(10), script, absolute_draws=4), format="absolute", shots="zero-shot")
    hard, soft = agreement(estimates, 1000, 0).cells.itertuples()
    assert list(by_pass(estimates, 100, 0).rho) == pytest.approx([-1, 1, 1, 1])
    assert (hard.rho, hard.high, soft.rho, soft.low) == pytest.approx((0.5, 1, 1, 1))
    assert hard.low <= 0  # resampling the items alone would give 0.5 every time


def test_cycles_are_counted_among_the_triples_that_were_fully_judged():
    pairs = pd.DataFrame({"first": list("abaaab"), "second": list("bccedd"), "hard": [1, 1, 0, np.nan, 1, 1]})
    pairs = pairs.assign(judge="j", format="pairwise", shots="zero-shot", domain="d")
    assert list(transitivity(pairs).iloc[0]) == [2, 1, 0.5]  # a > b > c > a is a cycle, and a > b > d is none
    assert list(transitivity(pairs.assign(hard=pairs.hard * 0)).iloc[0]) == [2, 0, 0]


@pytest.fixture(scope="module")
def noisy():
    """Two domains, in which soft answers are the truth and hard ones are noisy."""
    rng = np.random.default_rng(0)
    items = pd.concat([bank(30, "a"), bank(30, "b")]).assign(role="judged")
    cells = pd.MultiIndex.from_product(
        [["j"], ["absolute", "pairwise"], ["hard", "soft"], ["zero-shot", "few-shot"]],
        names=["judge", "format", "decision", "shots"],
    )
    table = items.merge(cells.to_frame(index=False), how="cross")
    table["score"] = table.difficulty + rng.normal(size=len(table)) * (table.decision == "hard")
    return with_criterion(table.drop(columns=["difficulty", "relative_se"]).assign(remark=""), items), items


def test_an_effect_is_the_mean_of_paired_differences(noisy):
    estimates, _ = noisy
    hard = only(estimates, decision="hard").groupby(["domain", "format", "shots"])
    expected = 1 - np.mean([spearmanr(own.score, own.difficulty).statistic for _, own in hard])
    effects = effect(agreement(estimates, 500, 0), "decision")
    average = effects.iloc[0]
    assert (average.within, average.difference, average.cells) == ("average", pytest.approx(expected), 8)
    assert 0 < average.low < expected < average.high
    assert "soft does better than hard" in findings.of_factor(effects, "decision")[0]
    assert not findings.effects_beside_paper(effects, "decision").isna().any(axis=None)


def test_the_real_tables_have_the_papers_rows_and_columns_in_its_order():
    result, paper = agreement(committed("children/estimates"), 100, 0), published("table_3")
    rows = list(paper.set_index(findings.CONFIGURATION).index)
    table = findings.configurations(result).loc["smollm2-1.7b"]
    assert list(table.index) == list(findings.means_beside_paper(result).index) == rows
    assert list(table.columns[:3]) == ["addition_facts", "subtraction_facts", "multiplication_facts"]

    cells = findings.cells_beside_paper(result, "smollm2-1.7b").subtraction.astype(float)
    assert list(cells.paper) == list(paper.subtraction)
    assert list(cells.here) == pytest.approx(list(table.subtraction_facts.astype(float)), abs=0.006)
    for factor, name in findings.EFFECT_TABLES.items():
        assert list(only(effect(result, factor), judge="model-labelled").within) == list(published(name).within)

    theirs = findings.domains_beside_paper(result.judges.mean(["judge", "domain"]))["the paper"]
    assert [text[:5] for text in theirs] == [*published("table_7").rho.map("{:.3f}".format), "", ""]


def test_conditions_share_their_resamples_so_equal_scores_differ_by_nothing(noisy):
    gains = only(over_baselines(agreement(noisy[0], 500, 0)), decision="soft", baseline="number size")
    assert gains[["difference", "low", "high"]].abs().max(axis=None) == 0


def test_true_false_domains_are_reported_apart(noisy):
    estimates, items = noisy
    items = items.assign(answer=np.where(items.domain == "a", ["true", "false"] * 30, "12"))
    parts = true_false(by_truth(estimates, items), agreement(estimates, 100, 0), 100, 0)
    hard = only(parts, format="pairwise", decision="hard", shots="zero-shot").set_index("items").rho
    true = only(estimates, format="pairwise", decision="hard", shots="zero-shot", domain="a").iloc[::2]
    assert len(hard) == 4
    assert hard["true statements only"] == pytest.approx(spearmanr(true.score, true.difficulty).statistic)


def test_baselines_read_what_a_pupil_sees():
    assert number_size("<h1>9 + 99</h1>") == pytest.approx(np.log(1000))
    assert text_length("1 &lt; 2") == 5


def test_the_ceiling_is_what_a_judge_who_knows_the_truth_reaches():
    rng = np.random.default_rng(0)
    true, observed = (truth := rng.normal(size=(30, 60))), truth + 0.5 * rng.normal(size=(30, 60))
    reached = np.mean([spearmanr(a, b).statistic for a, b in zip(true, observed, strict=True)])
    estimated = np.mean([noise_ceiling(row, np.full(60, 0.5), repeats=50) for row in observed])
    assert estimated == pytest.approx(reached, abs=0.02)


def test_the_sample_is_stratified_open_ended_and_apart_from_its_examples():
    items = bank(200).assign(open_ended=[True, True, True, False] * 50)
    sample = draw_sample(items, Sample(), 1).merge(items)
    assert sample.open_ended.all() and sample.item_id.is_unique
    assert list(only(sample, role="judged").groupby("stratum").size()) == [15] * 4
    assert list(only(sample, role="example").stratum) == [1, 4]
    assert draw_sample(items[::-1], Sample(), 1).merge(items).equals(sample)


def test_a_small_bank_is_used_whole_and_a_tiny_one_refused():
    assert list(draw_sample(bank(20), Sample(), 1).role.value_counts()) == [18, 2]
    with pytest.raises(InputError, match=r"'addition'.*five items"):
        draw_sample(bank(4), Sample(), 1)


def test_each_pair_is_asked_once_in_an_order_that_other_items_do_not_change():
    large, small = (
        only(design(bank(n).assign(role="judged"), 1), format="pairwise", shots="few-shot") for n in (60, 9)
    )
    assert len({frozenset(pair) for pair in zip(large["first"], large["second"], strict=True)}) == len(large) == 1770
    assert 0.45 < (large["first"] < large["second"]).mean() < 0.55
    assert len(small.merge(large)) == len(small)
