"""All pupils here are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from howhard.stats.item_analysis import analyse_items, reliability
from howhard.stats.rasch import fit_rasch
from howhard.stats.simulated_logs import Platform, planted_bank, platform_log

REFERENCE = Path(__file__).parent / "reference"


def reference_log(design):
    wide = pd.read_csv(REFERENCE / "tam_items_answers.csv")
    if design == "holes":
        wide = wide.mask((np.indices(wide.shape).sum(axis=0) + 2) % 3 == 0)
    wide["user_id"] = [f"{row:03}" for row in wide.index]
    return wide.melt("user_id", var_name="item_id", value_name="correct")


@pytest.mark.parametrize("design", ["full", "holes"])
def test_agrees_with_tam(design):
    tam = pd.read_csv(REFERENCE / "tam_items_fit.csv").query("design == @design")
    fit = fit_rasch(reference_log(design))
    items = analyse_items(fit)
    assert_allclose(items.infit, tam.infit, atol=0.005)
    assert_allclose(items.outfit, tam.outfit, atol=0.01)
    assert_allclose(fit.abilities[["ability", "se"]][: len(tam)], tam[["ability", "ability_se"]], atol=0.001)
    assert reliability(fit.abilities) == pytest.approx(tam.reliability.iloc[0], abs=0.002)
    if design == "full":
        assert_allclose(items.discrimination, tam.discrimination, atol=1e-4)


def test_a_miskeyed_item_and_a_noisy_one_are_told_apart():
    flags = analyse_items(fit_rasch(reference_log("full"))).flag
    assert flags.tolist() == [""] * 10 + ["probably miskeyed", "does not separate pupils", ""]


def test_without_complete_answers_discrimination_stays_near_the_item_rest_correlation():
    log = reference_log("full")
    full, nearly = (analyse_items(fit_rasch(answers)).discrimination for answers in (log, log[1:]))
    assert_allclose(nearly, full, atol=0.03)


def test_broken_items_are_found_in_an_adaptive_log():
    planted = planted_bank(40, 0)
    log = platform_log(planted, Platform(pupils=400, sessions=5, growth=0.1, step_sd=0.25), 0)
    miskeyed, noisy = (planted + 0.5).abs().nsmallest(2).index
    log.loc[log.item_id == miskeyed, "correct"] ^= 1
    log.loc[log.item_id == noisy, "correct"] = np.random.default_rng(0).permutation(log.correct[log.item_id == noisy])
    flags = analyse_items(fit_rasch(log)).set_index("item_id").flag
    assert flags[flags != ""].to_dict() == {miskeyed: "probably miskeyed", noisy: "does not separate pupils"}


@pytest.mark.parametrize("pupils", [20, 300])
def test_sound_items_are_seldom_flagged(pupils):
    test = Platform("forms", pupils, sessions=1, length=20, sigma=1)
    flags = [analyse_items(fit_rasch(platform_log(planted_bank(20, seed), test, seed))).flag for seed in range(20)]
    assert pd.concat(flags).ne("").mean() < 0.05


def test_below_chance_needs_the_options_and_more_than_bad_luck():
    planted = pd.Series({"a": -1, "b": 0, "c": 0.5, "at chance": 1.3, "trap": 2.5, "open": 2.5})
    log = platform_log(planted, Platform("forms", 400, sessions=1, length=6, sigma=1), 0)
    log = pd.concat([log, log[:19].assign(item_id="new")])
    flags = analyse_items(fit_rasch(log), pd.Series(4, planted.index.drop("open"))).set_index("item_id").flag
    assert flags[flags != ""].to_dict() == {"new": "too few answers", "trap": "below chance"}
