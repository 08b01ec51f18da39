"""The statistics of edits, against hand counts, a published formula and simulation."""

import numpy as np
import pandas as pd
import pytest

from howhard.editing import findings, shifts
from howhard.stats.paired import shift_interval


def outcomes_of(*rows, chance=(0.0, 0.0)):
    table = pd.DataFrame(rows, columns=["item_id", "direction", "model", "before", "after"])
    table = table.assign(accuracy_before=(table.before == "right") * 1.0, accuracy_after=(table.after == "right") * 1.0)
    return table.assign(hypothesis="h", chance_before=chance[0], chance_after=chance[1])


def test_for_one_model_the_interval_is_agresti_and_mins():
    lost, gained, kept = 9, 2, 19
    b, c, n = lost + 0.5, gained + 0.5, lost + gained + kept + 2
    half = 1.959964 * np.sqrt(b + c - (c - b) ** 2 / n) / n
    found = shift_interval(pd.Series([-1.0] * lost + [1.0] * gained + [0.0] * kept))
    assert found == pytest.approx((-7 / 30, (c - b) / n - half, (c - b) / n + half))


@pytest.mark.parametrize(("items", "before", "after"), [(8, 0.1, 0.05), (30, 0.5, 0.5), (50, 0.6, 0.3)])
def test_the_interval_covers_when_models_share_an_items_luck(items, before, after):
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        old, new = (rng.binomial(3, rng.beta(p, 1 - p, items)) / 3 for p in (before, after))
        _, low, high = shift_interval(pd.Series(new - old))
        covered.append(low <= after - before <= high)
    assert np.mean(covered) > 0.93


def test_counts_by_hand():
    outcomes = outcomes_of(
        ("1", "harder", "a", "right", "wrong"),
        ("1", "harder", "b", "right", "cut off"),
        ("2", "harder", "a", "wrong", "right"),
        ("2", "harder", "b", "right", "no answer"),
        ("3", "harder", "a", "right", "failed"),
        ("3", "harder", "b", "wrong", "wrong"),
        ("1", "paraphrase", "a", "right", "right"),
        ("1", "paraphrase", "b", "right", "wrong"),
    )
    edits = shifts.per_edit(outcomes).query("direction == 'harder'")
    assert edits.change.tolist() == [-1, 0, 0] and edits.models.tolist() == [2, 2, 1]
    assert shifts.shift_table(outcomes).loc["harder", "shift"] == pytest.approx(-1 / 3)
    assert shifts.shift_table(outcomes, ["model"]).loc["harder", "shift"].tolist() == pytest.approx([0, -2 / 3])
    assert shifts.transitions(outcomes).loc["harder"].tolist() == [0, 3, 1, 1]
    assert shifts.alignment(outcomes).loc["harder"].tolist() == pytest.approx([1, 2, 0, 1 / 3, 1, 1])
    readings = shifts.other_readings(outcomes).loc["harder"]
    assert readings[["edits", "shift"]].to_numpy().tolist() == [[1, -0.5], [1, -1]]
    models = shifts.standing(outcomes)
    assert models[["cut_off", "no_answer", "failed"]].to_numpy().tolist() == [[0, 0, 1], [1, 1, 0]]


def test_a_guesser_is_at_chance_and_gains_nothing_but_chance_from_fewer_options():
    def word(right):
        return "right" if right else "wrong"

    rows = [(str(i), "easier", "guesser", word(i % 4 == 0), word(i % 2)) for i in range(40)]
    reworded = [(item, "paraphrase", model, before, before) for item, _, model, before, _ in rows]
    outcomes = pd.concat([outcomes_of(*rows, chance=(1 / 4, 1 / 2)), outcomes_of(*reworded, chance=(1 / 4, 1 / 4))])
    assert shifts.standing(outcomes).level.tolist() == ["at chance"]
    readings = shifts.other_readings(outcomes).loc["easier", "shift"]
    assert readings[["all replies", "minus the change in chance"]].tolist() == [0.25, 0]
    assert shifts.standing(outcomes.assign(chance_before=0)).level.tolist() == ["in range"]
    assert shifts.standing(outcomes.assign(chance_before=0, before="wrong")).level.tolist() == ["at floor"]


def test_what_any_rewriting_does_is_no_effect_of_the_edits():
    rows = [(str(i), kind, "a", "right", "wrong") for i in range(20) for kind in ("harder", "easier", "paraphrase")]
    outcomes = outcomes_of(*rows)
    assert shifts.shift_table(outcomes)["shift"].tolist() == [-1, -1, -1]
    assert shifts.effects(outcomes)[["edits", "shift"]].to_numpy().tolist() == [[20, 0]] * 3


def test_an_effect_uses_the_items_that_have_both_rewrites():
    outcomes = outcomes_of(
        ("1", "harder", "a", "right", "wrong"),
        ("1", "easier", "a", "right", "right"),
        ("2", "harder", "a", "wrong", "right"),
    )
    assert shifts.effects(outcomes).edits.tolist() == [0, 0, 1]
    assert shifts.effects(outcomes).loc["easier minus harder", "shift"] == 1
    assert findings.on_effects(outcomes)[0] == "No item has both its harder edit and its paraphrase accepted."
