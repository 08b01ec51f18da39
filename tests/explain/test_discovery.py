"""The whole method on a made-up bank, with a scripted judge that looks for words."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from word_bank import EFFECTS, QUICK, bank, study_of, word_judge

from howhard.errors import HowhardError, InputError
from howhard.explain import discovery
from howhard.explain.ablation import ablations
from howhard.explain.contrasts import sample_rounds
from howhard.explain.discovery import discover
from howhard.explain.embedding import embed
from howhard.explain.evaluation import hypothesis_table
from howhard.explain.features import recorded_scores
from howhard.explain.items import planned_items, scaled_bank, split_items
from howhard.explain.judge_predictors import scored_items
from howhard.explain.matching import match_hypotheses, parse_bits
from howhard.explain.merging import group_candidates, parse_merged
from howhard.explain.prediction import predict, prediction_table
from howhard.explain.proposing import parse_hypotheses
from howhard.explain.saved import contributions, read_hypotheses
from howhard.files.writer import write_csv
from howhard.judges.config import scripted
from howhard.study.job_settings import Sampling


def test_finds_the_planted_words_and_applies_them_to_new_items(tmp_path):
    study, judge = study_of(tmp_path, bank()), word_judge()
    found = discover(study, judge)
    assert found.verified.shape[1] == len(EFFECTS) < found.candidates.candidate.nunique()
    table = hypothesis_table(found.items, found.ranking, found.matches, 500)
    effects = table.set_index(table.hypothesis.str.extract(r"the (\w+)")[0])
    for word in ("zebra", "violin", "harbour"):
        assert effects.weight[word] == pytest.approx(EFFECTS[word], abs=0.25)
        assert effects.low[word] < effects.sep[word] < effects.high[word]

    r2 = prediction_table(study, found.items, predict(study, judge, found.items, found.matches)).set_index("method")
    assert r2.r2["hypotheses"] > 0.8 and r2.r2["best combination"] > 0.8
    for method in ("few-shot judge", "pairwise judge"):
        assert 0.1 < r2.r2[method] < 0.65
        assert r2.gain_low[f"{method} + hypotheses"] > 0

    write_csv(table, tmp_path / "hypotheses.csv")
    saved = read_hypotheses(tmp_path / "hypotheses.csv")
    new = pd.DataFrame({"item_id": ["007", "8"], "text": ["harbour zebra", "nothing"]})
    adds = contributions(saved, match_hypotheses(judge, saved.hypothesis.tolist(), new))
    assert adds.item_id.tolist() == ["007", "007"]
    assert adds.adds.tolist() == pytest.approx([effects.weight.zebra, effects.weight.harbour])

    curves = ablations(found, study.explain).groupby("strategy").last()
    assert curves.questions[["mixed", "group", "pair"]].tolist() == [160, 120, 40]
    assert curves.held_out_r2["mixed"] > 0.8


def test_nothing_about_the_test_set_reaches_a_proposal_or_a_choice(tmp_path, monkeypatch):
    """Change every test item's text and difficulty: only the requests that score those items may change."""
    study = study_of(tmp_path, bank())
    items = planned_items(study)
    test, noise = items.split == "test", np.random.default_rng(1).normal(9, 5, len(items))
    changed = items.assign(
        text=items.text.mask(test, "SECRET tulip " + items.item_id),
        difficulty=items.difficulty.mask(test, noise),
        shown=items.shown.mask(test, noise),
        bucket=items.bucket.mask(test, 9),
    )
    results = []
    for name, version in (("before", items), ("after", changed)):
        monkeypatch.setattr(discovery, "planned_items", lambda *_, version=version: version)
        seen = []
        judge = word_judge(seen, name)
        found = discover(study, judge, replan=True)
        choosing = [r for r in seen if r.template != "match_hypotheses" or "Q" in r.fields["item"]]
        weights = hypothesis_table(found.items, found.ranking, found.matches, 100).weight
        without_pairs = study.model_copy(update={"explain": study.explain.model_copy(update={"pairs_per_item": 0})})
        blend = predict(without_pairs, judge, found.items, found.matches).weights
        results.append((choosing, found.ranking, weights, blend))
        assert not any("SECRET" in request.system for request in seen)
    before, after = results
    assert {request.user for request in after[0]} < {request.user for request in before[0]}
    pd.testing.assert_frame_equal(before[1], after[1])
    pd.testing.assert_series_equal(before[2], after[2])
    pd.testing.assert_series_equal(before[3], after[3])
    proposed_from = set(re.findall(r"Q(\d+)", " ".join(r.user for r in before[0] if "propose" in r.template)))
    assert proposed_from and proposed_from <= set(items.item_id[items.split == "generation"])
    assert not any(re.search(r"\d\.\d|ifficult", r.system + r.user) for r in before[0] if "match" in r.template)


def test_replay_reads_its_plans_and_notices_new_difficulties(tmp_path, monkeypatch):
    items = bank()
    first = discover(study_of(tmp_path, items), word_judge())
    monkeypatch.setattr(discovery, "stability_selection", None)
    monkeypatch.setattr(discovery, "group_candidates", None)
    seen, jittered = ([], items.assign(difficulty=items.difficulty + np.random.default_rng(0).normal(0, 1e-3, 200)))
    again = discover(study_of(tmp_path, jittered), word_judge(seen))
    assert not seen
    pd.testing.assert_frame_equal(again.matches, first.matches)
    with pytest.raises(InputError, match="had other difficulties"):
        planned_items(study_of(tmp_path, items.assign(difficulty=-items.difficulty)))


def test_a_cap_binds_only_the_judge_that_it_names(tmp_path):
    study = study_of(tmp_path, bank(), QUICK + "max_pool = { capped = 3 }")
    assert discover(study, word_judge(name="capped")).verified.shape[1] == 3
    assert discover(study, word_judge()).verified.shape[1] == len(EFFECTS)


def test_a_matrix_gives_one_scale_and_keeps_unsolved_items(tmp_path):
    items, rng = bank(60).assign(domain=["easy", "hard"] * 30), np.random.default_rng(0)
    truth = items.difficulty + 3 * (items.domain == "hard")
    correct = rng.logistic(size=(80, 60)) < rng.normal(2, 1, (80, 1)) - truth.to_numpy()
    matrix = pd.DataFrame(correct * 1, columns=items.item_id).assign(**{"000": 0})
    write_csv(matrix.rename_axis("user_id").reset_index(), tmp_path / "matrix.csv")
    study = study_of(tmp_path, items.drop(columns="difficulty"), data='matrix = "matrix.csv"')
    difficulty = scaled_bank(study).set_index("item_id").difficulty[items.item_id].to_numpy()
    assert np.isfinite(difficulty[0]) and difficulty[0] == difficulty.max()
    assert np.corrcoef(difficulty[1:], truth[1:])[0, 1] > 0.95


def test_splits_are_stratified_and_keep_copies_together():
    items = bank(400)
    plan = split_items(items, 0.45, 0.25, seed=1)
    assert (abs(pd.crosstab(plan.bucket, plan.split) - [12, 10, 18]) <= 1).all(axis=None)
    assert plan.groupby("bucket").shown.mean().is_monotonic_increasing
    pd.testing.assert_frame_equal(split_items(items[::-1], 0.45, 0.25, seed=1), plan)
    items["text"] = items.text[items.index // 2].to_numpy()
    assert (split_items(items, 0.45, 0.25, seed=1).split.groupby(items.text).nunique() == 1).all()
    with pytest.raises(InputError, match="takes 40 items"):
        split_items(bank(30), 0.45, 0.25, seed=1)


@pytest.mark.parametrize("n", [10, 13, 90, 400])
def test_rounds_set_hard_against_easy(n):
    items = bank(n).rename(columns={"difficulty": "shown"})
    rounds = sample_rounds(items, Sampling(), seed=n).merge(items)
    for (kind, _), own in rounds.groupby(["kind", "round"]):
        hard, easy = (own.shown[own.side == side].to_numpy() for side in ("hard", "easy"))
        assert len(hard) == len(easy) == (min(20, n // 4) if kind == "group" else 5)
        if kind == "group":
            assert own.item_id.is_unique and hard.min() > easy.max()
        else:
            assert (hard - easy >= 0.75 * items.shown.std(ddof=0)).all()
    assert rounds.groupby("kind")["round"].nunique().tolist() == [30, 30]


def test_contrast_sets_the_gap_and_the_penalty_spreads_the_use():
    items = bank(400).rename(columns={"difficulty": "shown"})
    items["bucket"] = (items.shown.rank() - 1) // 40
    rounds = sample_rounds(items, Sampling(), seed=0).merge(items).query("kind == 'group'")
    sides = rounds.pivot_table("bucket", ["contrast", "round"], "side")
    gaps = sides.hard - sides.easy
    assert set(gaps["high"]) <= {7, 8, 9} and set(gaps["low"]) <= {4, 5, 6}
    used = [sample_rounds(items, Sampling(group_rounds=0, reuse=r), 0).item_id.nunique() for r in (1, 0.1)]
    assert used[1] > used[0] + 30


@pytest.mark.parametrize("reply", ["01001 10", "0100110", "[0, 1, 0, 0, 1, 1, 0]", "Here:\n```\n01001 10\n```"])
def test_bits_are_read(reply):
    assert parse_bits(reply, 7) == [0, 1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("reply", ["", "01001 1", "01001 100", "0100 110", "01021 10", "No. 01001 10 or so"])
def test_malformed_bits_are_never_padded(reply):
    assert parse_bits(reply, 7) is None


def test_a_malformed_match_is_asked_again_and_then_stays_missing():
    def script(request):
        item = request.fields["item"]
        return "1" if item == "never" or (item == "late" and request.draw == 0) else "10"

    items = pd.DataFrame({"item_id": list("abc"), "text": ["fine", "late", "never"]})
    matches = match_hypotheses(scripted("flaky", script), ["x", "y"], items)
    np.testing.assert_array_equal(matches, [[1, 0], [1, 0], [np.nan, np.nan]])
    adds = contributions(pd.DataFrame({"hypothesis": ["x", "y"], "weight": [2.0, 1.0]}), matches)
    np.testing.assert_array_equal(adds.adds, [2, 2, np.nan, np.nan])


def test_lists_are_read():
    assert parse_hypotheses("Sure:\n- A (or B). (pairs 1, 2)\n2) C.\n- C.") == ["A (or B).", "C."]
    assert parse_hypotheses("I cannot help with that.") is None
    assert parse_merged("- A. (from 1, 3)\n- B. (from 2 and 3).", 4) == {1: "A.", 2: "B.", 3: "A."}
    assert parse_merged("- A. (from 1, 5)", 4) is None


def test_without_torch_grouping_goes_on_and_embedding_says_what_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "howhard.explain.encoder", raising=False)
    texts = ["It needs a unit conversion.", "Has two options.", "Units must be converted; a conversion."]
    groups = group_candidates(texts, "some/encoder")
    assert groups.group.tolist() == [0, 1, 0] and set(groups.embedding) == {"tf-idf"}
    with pytest.raises(HowhardError, match="`local` extra, or set embedding"):
        embed(texts, "some/encoder")


def test_predictions_from_another_split_are_refused(tmp_path):
    study = study_of(tmp_path, bank(), QUICK + 'predictions = { mine = "mine.csv" }')
    scored = scored_items(study, planned_items(study))
    write_csv(scored[["item_id"]].assign(seed=0, prediction=1.0, split="other"), tmp_path / "mine.csv")
    with pytest.raises(InputError, match="another split"):
        recorded_scores(study, "mine", scored)


@pytest.mark.parametrize(("rows", "cause"), [("", "no "), ("A,1\nA,2", "twice"), ("A,much", "weight"), ("A,", "blank")])
def test_a_bad_hypotheses_file_is_named(tmp_path, rows, cause):
    (tmp_path / "saved.csv").write_text(f"hypothesis,weight\n{rows}\n")
    with pytest.raises(InputError, match=f"saved.csv.*{cause}"):
        read_hypotheses(tmp_path / "saved.csv")


def test_a_split_that_the_items_bring_gives_way_to_the_planned_one(tmp_path):
    items = planned_items(study_of(tmp_path, bank(60).assign(split="train")))
    assert set(items.split) == {"generation", "verification", "test"}
