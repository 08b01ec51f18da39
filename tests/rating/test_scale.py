"""Anchors, weights and pilots. All judges are scripted, and all pupils simulated."""

import numpy as np
import pandas as pd
import pytest
from command_line import howhard as command
from levels import bank, counting, level, list_reply, reply_to
from loopback import serve
from scipy.special import expit

import howhard
from benchmarks.anchor_simulation import held_out, simulated_bank
from howhard.errors import InputError
from howhard.judges.replies import make_reply, scripted_reply
from howhard.rating.findings import findings, verdict
from howhard.rating.output import write_ratings
from howhard.rating.scale import BACKWARDS, NO_GAIN, NOISE


def rate(items, *judges, **options):
    return howhard.rate(items, list(judges) or counting()[0], screen=False, **options)


def guessing(name="guessing"):
    def reply(request):
        rng = np.random.default_rng([sum(map(ord, name)), len(request.tasks)])
        chance = dict(zip(sorted(request.tasks), rng.uniform(0.1, 0.9, len(request.tasks)), strict=True))
        return "\n".join(f"{n}: {chance[task]:.2f}" for n, task in enumerate(request.tasks, 1))

    return counting(name, reply)[0]


def backwards():
    return counting("backwards", lambda request: reply_to(request.fields, -1))[0]


def test_logits_give_logits_and_no_proportions():
    table = rate(bank(40, 20)).items
    assert ((table.low < table.difficulty) & (table.difficulty < table.high)).all() and table.se.between(
        0.35, 0.9
    ).all()
    assert "p_correct" not in table and not table.pretest.any()


def test_proportions_come_from_the_anchors_own_and_not_from_an_assumed_ability():
    items = bank(40, 20)
    items = items.assign(difficulty=items.difficulty - items.difficulty.mean(), p_correct=expit(2 - items.difficulty))
    for given in (items, items.drop(columns="difficulty")):
        table = rate(given).items.dropna(subset="known_p")
        assert table.p_correct.mean() == pytest.approx(items.p_correct.mean(), abs=0.02)
        assert ((table.p_low < table.p_correct) & (table.p_correct < table.p_high)).all()
        assert ("difficulty" in table) == ("difficulty" in given)


@pytest.mark.parametrize(
    ("scale", "recode", "column"),
    [
        ("proportion", lambda d: expit(-d), "p_correct"),
        ("own", lambda d: 500 + 50 * d, "difficulty"),
        ("own", lambda d: (2.5 + d).clip(1, 5).round(), "difficulty"),
    ],
)
def test_other_scales_stop_the_run_until_they_are_named_and_results_come_back_on_them(scale, recode, column):
    items, (judge, asked) = bank(40, 20), counting()
    items["difficulty"] = recode(items.difficulty)
    with pytest.raises(InputError, match=r"may not be logits.*--anchor-scale"):
        rate(items, judge)
    assert not asked
    ratings = rate(items, judge, anchor_scale=scale)
    both = ratings.items.merge(items.dropna(), on="item_id", suffixes=("", "_given"))
    given = both["difficulty_given" if scale == "own" else "difficulty"]
    assert (both[column] - given).abs().mean() < 0.6 * given.std()
    assert "logits" not in " ".join(findings(ratings))


def test_our_own_ratings_are_never_anchors(tmp_path):
    write_ratings(first := rate(bank(40, 12)), tmp_path)
    for name in ("ratings.csv", "ratings.xlsx"):
        pd.testing.assert_frame_equal(rate(tmp_path / name).items, first.items, atol=1e-3)
    assert rate(bank(40), anchors=tmp_path / "ratings.csv").domains.anchors.item() == 12


def test_anchors_from_another_table_leave_out_the_flagged():
    items = bank(30, 30, "sums")
    known = items[:20][["item_id", "difficulty"]].assign(flag=["probably miskeyed"] + [""] * 19)
    items = items.drop(columns="difficulty")
    ratings = rate(items, anchors=known)
    assert ratings.domains.anchors.item() == 19 and "flagged (--use-flagged takes them): 000." in ratings.notes[0]
    assert rate(items, anchors=known, use_flagged=True).domains.anchors.item() == 20
    with pytest.raises(InputError, match="shares no item with the bank"):
        rate(items, anchors=known.assign(item_id="Q" + known.item_id))


def test_a_backwards_or_useless_judge_gets_no_weight_and_is_named():
    alone, ratings = rate(bank(24, 20)), rate(bank(24, 20), counting()[0], backwards(), guessing())
    assert list(ratings.judges.weight) == [1, 0, 0] and ratings.judges.r_anchors[1] < -0.8
    said = " ".join(findings(ratings))
    assert "No weight for backwards: it runs backwards" in said and "No weight for guessing: it does not follow" in said
    assert ratings.items.difficulty.corr(alone.items.difficulty) > 0.97


def test_without_anchors_disagreement_enters_the_error():
    agreeing, apart = rate(bank(24), counting()[0], counting("too")[0]), rate(bank(24), counting()[0], guessing())
    assert agreeing.domains.reliability.item() > 0.95 > 0.7 > apart.domains.reliability.item()


@pytest.mark.parametrize(("sign", "flag", "words"), [(-1, BACKWARDS, "BACKWARDS"), (0, NO_GAIN, "adds nothing")])
def test_ratings_that_should_not_be_used_are_marked_everywhere_and_fail_the_command(tmp_path, sign, flag, words):
    items = bank(24, 20).assign(option_a="x", option_b="y", answer="A")
    noise = np.random.default_rng(1).normal(size=24)
    items.assign(difficulty=sign * items.difficulty + 0.2 * noise).to_csv(tmp_path / "items.csv", index=False)
    with serve(lambda body, **_: make_reply(list_reply(body["messages"][1]["content"]), "m")) as server:
        failure = command(
            "rate", tmp_path / "items.csv", "--model", "m", "--base-url", server.url, "--out", tmp_path / "o"
        )
    assert failure.startswith("Error: Do not use the ratings") and words in failure
    assert len(tables := list(tmp_path.glob("o/*.csv"))) == 4
    assert all(pd.read_csv(path).flag.str.startswith(flag).all() for path in tables)
    assert "difficulty" not in pd.read_csv(tmp_path / "o" / "ratings.csv")


@pytest.mark.parametrize("format", ["list", "pairwise", "mixed"])
def test_a_judge_that_always_says_the_same_ranks_nothing(format):
    def same(request):
        if request.tasks:
            return "\n".join(f"{n}: 0.6" for n in range(1, 31))
        return scripted_reply(
            "[[", *([{"1": 0.7, "0": 0.3}] if "first" in request.fields else ["0", ".", {"6": 0.7, "5": 0.3}]), "]]"
        )

    ratings = rate(bank(60), counting("same", same, top_k=5)[0], format=format, list_size=25)
    assert set(ratings.items["rank"]) == {1} and ratings.domains.flag.item() == NOISE


def test_twelve_small_tests_share_a_slope_and_a_backwards_one_stays_out():
    tests = [bank(12, 3, f"test {n}", n).eval(f"difficulty = difficulty + {n / 3 - 2}") for n in range(12)]
    wrong = bank(12, 8, "wrong", 20).eval("difficulty = -difficulty")
    ratings = rate(pd.concat([*tests, wrong, bank(5, 0, "none", 21)]))
    table = ratings.items.dropna(subset="difficulty")
    assert table.domain.nunique() == 12
    truth = 0.5 + table.text.map(level) + table.domain.str[5:].astype(int) / 3 - 2
    assert (table.difficulty - truth).std() < 0.4
    assert verdict(ratings)[0].startswith("Do not use the ratings in wrong")


def test_a_users_column_counts_in_either_direction_and_a_bad_cell_is_named():
    items, rng = bank(120, 60), np.random.default_rng(2)
    hidden = rng.normal(size=120)
    items = items.assign(difficulty=items.difficulty + hidden, ease=-hidden, noise=rng.normal(size=120))
    plain, ratings = rate(items), rate(items, predictors=["ease", "noise"])
    assert ratings.predictors.weight.ease < -0.3 and ratings.predictors.weight.noise == 0
    assert ratings.items.se.mean() < 0.65 * plain.items.se.mean()
    with pytest.raises(InputError, match=r"item '001', column 'ease': 'high' is not a plain number"):
        rate(items.assign(ease=[1, "high"] * 60), predictors=["ease"])
    with pytest.raises(InputError, match="Did you mean 'ease'"):
        rate(items, predictors=["easy"])


def test_with_many_anchors_the_text_is_a_predictor():
    items = bank(400, 300)
    tricky = np.random.default_rng(3).random(400) < 0.4
    items = items.assign(
        text=items.text + np.where(tricky, " zebra", " horse"), difficulty=items.difficulty + 2 * tricky
    )
    table = rate(items).items.query("known.isna()")
    gap = (table.difficulty - table.text.map(level)).groupby(table.text.str.endswith("zebra")).mean()
    assert gap[True] - gap[False] == pytest.approx(2, abs=0.4)


def test_ten_anchors_give_intervals_that_cover_and_useless_judges_cost_little():
    """With guessing and a wide spread of ability. benchmarks/anchor_simulation.py has the full table."""
    banks = [simulated_bank(seed, 10, kind, 0.25, 2) for seed, kind in enumerate(["logits", "proportions"] * 50)]
    alone, crowded = (
        pd.DataFrame([held_out(*made, others) for made in banks]) for others in ([], ["noise", "backwards"])
    )
    assert 0.92 < alone.coverage.mean() < 0.98 and 0.92 < crowded.coverage.mean() < 0.98
    assert (crowded.rmse / alone.rmse).mean() < 1.05


def pilot_of(truth, pupils, ability, seed=0):
    rng = np.random.default_rng(seed)
    right = rng.logistic(size=(pupils, len(truth))) < rng.normal(ability, 1, (pupils, 1)) - truth.to_numpy()
    return pd.DataFrame(right * 1, columns=truth.index).rename_axis("user_id").stack().rename("correct").reset_index()


@pytest.mark.parametrize("ability", [-1.5, 0, 1.5])
@pytest.mark.parametrize("unit", [1, 50])
def test_a_pilot_of_any_ability_sharpens_the_ratings_and_anchors_stay(ability, unit):
    items = bank(80, 80)
    truth = items.set_index("item_id").difficulty
    items = items.assign(difficulty=unit * items.difficulty.where(items.index < 25), se=unit * 0.05)
    options = {"anchor_scale": "logit" if unit == 1 else "own"}
    before = rate(items, **options).items.set_index("item_id")
    after = rate(items, responses=pilot_of(truth, 60, ability), **options).items.set_index("item_id")
    new, anchors = before.index[before.known.isna()], after[after.known.notna()]
    errors = [table.difficulty[new] / unit - truth[new] for table in (before, after)]
    assert errors[1].std() < 0.8 * errors[0].std() and abs(errors[1].mean()) < 0.15
    assert (unit * truth[new]).between(after.low[new], after.high[new]).mean() > 0.88
    assert (anchors.difficulty - anchors.known).abs().max() < 0.05 * unit and anchors.se.max() < 0.055 * unit
    assert set(after.answers) == {60} and after.sort_values("rank").difficulty.is_monotonic_increasing


def test_without_anchors_the_pilot_sets_the_scale():
    truth = bank(40, 40).set_index("item_id").difficulty
    ratings = rate(bank(40), responses=pilot_of(truth[:30], 40, 0))
    assert ratings.items.set_index("item_id").difficulty.corr(truth) > 0.9 and ratings.items.difficulty.notna().all()
    assert "the pilot sets the scale" in ratings.notes[0]
