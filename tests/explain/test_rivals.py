"""The rival discovery methods on a made-up bank, with a scripted judge; and their replay."""

import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from word_bank import study_of

from benchmarks.rivals.comparison import METHODS, compare, curves, task_of
from benchmarks.rivals.edisa import mixture
from benchmarks.rivals.hypothesaes import ACTIVE, autoencode
from howhard.explain.items import planned_items
from howhard.explain.matching import match_hypotheses
from howhard.explain.plots import AGAIN, CONTRASTS, plot_rivals
from howhard.judges.config import scripted
from howhard.paths import BUNDLED
from howhard.report.style import png
from howhard.report.tables import committed

WORDS = np.array([f"w{number:02}" for number in range(34)])
SIZE = 6
LEVELS = {"easy": -1, "medium": 0, "hard": 1}


def bags(texts, model=None):
    return np.array([[word in text for word in WORDS] for text in texts], dtype=float)


@pytest.fixture(autouse=True)
def word_vectors(monkeypatch):
    monkeypatch.setattr("benchmarks.rivals.task.embed", bags)


def planted_study(folder, word, n=500):
    rng = np.random.default_rng(0)
    has = rng.random((n, len(WORDS))) < 0.15
    texts = [f"Q{i:03} {' '.join(WORDS[row])}" for i, row in enumerate(has)]
    difficulty = 3 * has[:, list(WORDS).index(word)] + rng.normal(0, 0.5, n)
    items = pd.DataFrame({"item_id": [f"{i:03}" for i in range(n)], "text": texts, "difficulty": difficulty})
    return study_of(folder, items, "\nsubsamples = 10\nverification = 0.3\ntest = 0.2")


def counting_judge(seen):
    """It knows nothing of the planted word: it names the two that stand out most in the prompt's items."""

    def script(request):
        seen.append(request)
        if request.template == "match_hypotheses":
            words = re.findall(r"^\d+\. It has (\w+)", request.system, re.MULTILINE)
            return "".join(str(int(word in request.fields["item"])) for word in words)
        titles, texts = zip(*re.findall(r"^Item,? ?(.*):\n```\n(.*)", request.user, re.MULTILINE), strict=True)
        weights = {
            "hypothesaes": lambda: [1 if text in request.fields["active"] else -1 for text in texts],
            "hypogenic": lambda: [LEVELS[title] for title in titles],
            "nlparam": lambda: [float(title.split()[1]) for title in titles],
            "edisa": lambda: [1] * len(texts),
        }[request.template]()
        return "\n".join(f"- It has {w}." for w in WORDS[np.argsort(-(weights @ bags(texts)), kind="stable")[:2]])

    return scripted("counting", script)


@pytest.mark.parametrize("word", ["w17", "w30"])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_keeps_a_planted_factor(method, word, tmp_path):
    study = planted_study(tmp_path, word)
    task = task_of(study, counting_judge([]), planned_items(study), size=SIZE, rounds=3)
    assert f"It has {word}." in METHODS[method](task)[:SIZE]


def test_many_small_rounds_do_not_push_a_proven_rule_out_of_the_bank(tmp_path):
    study = planted_study(tmp_path, "w17")
    task = task_of(study, counting_judge([]), planned_items(study), rounds=11)
    assert "It has w17." in METHODS["HypoGeniC"](task)[: task.size]


def test_the_comparison_keeps_the_test_set_out_and_replays_from_its_plans(tmp_path, monkeypatch):
    study, seen = planted_study(tmp_path, "w17"), []
    items, judge = planned_items(study), counting_judge(seen)
    ours = match_hypotheses(judge, ["It has w03.", "It has w17."], items)

    def run(items):
        verified = ours.loc[items.item_id[items.split == "verification"]]
        difficulty = items.set_index("item_id").difficulty
        found = SimpleNamespace(items=items, matches=ours, verified=verified, difficulty=difficulty)
        return compare(study, judge, found, size=SIZE)

    table = run(items)
    first = table[table.hypotheses == 1].set_index("method")
    assert (first.r2[list(METHODS)] > 0.7).all() and (first.lead_high[list(METHODS)] < 0).all()
    assert (table.lead[table.method == AGAIN] == 0).all()
    proposing = [request for request in seen if request.template != "match_hypotheses"]
    shown = {number for request in proposing for number in re.findall(r"Q(\d+)", request.user)}
    assert len({request.template for request in proposing}) == len(METHODS)
    assert shown <= set(items.item_id[items.split == "generation"])

    # Other test difficulties change no choice, and other vectors no prompt.
    seen.clear()
    monkeypatch.setattr("benchmarks.rivals.task.embed", lambda texts, model: bags(texts)[::-1])
    sign = np.where(items.split == "test", -1, 1)
    again = run(items.assign(difficulty=items.difficulty * sign, shown=items.shown * sign))
    assert not seen and again.r2.max() < 0.1
    pd.testing.assert_frame_equal(again[["added", "adjusted_r2"]], table[["added", "adjusted_r2"]])


def test_curves_agree_with_scikit_learn_and_drop_an_unjudged_item_for_all():
    rng, ids = np.random.default_rng(1), [f"{i:02}" for i in range(90)]
    x = pd.DataFrame(rng.integers(2, size=(90, 4)), ids, list("abcd"), dtype=float)
    y = x.a + 2 * x.c + rng.normal(size=90)
    items = pd.DataFrame({"item_id": ids, "difficulty": y.to_numpy(), "split": ["verification", "test"] * 45})
    x.loc["01", "a"] = np.nan
    ours, rival = curves({CONTRASTS: x[["a", "b"]], "rival": x[["c", "d"]]}, items, 0).iloc[[1, 3]].itertuples()
    fit, test = x[["c", "d"]].iloc[::2], x[["c", "d"]].iloc[3::2]
    model = LinearRegression().fit(fit, y[fit.index])
    assert rival.r2 == pytest.approx(model.score(test, y[test.index]))
    assert rival.adjusted_r2 == pytest.approx(1 - (1 - model.score(fit, y[fit.index])) * 44 / 42)
    assert rival.lead == pytest.approx(ours.r2 - rival.r2) and rival.n_test == 44


def test_the_mixture_with_equal_weights_is_scikit_learns():
    rng = np.random.default_rng(2)
    x = np.concatenate([rng.normal(centre, spread, (80, 3)) for centre, spread in [(0, 1), (2, 0.6), (-4, 1.5)]])
    ours = np.exp(mixture(x, np.ones(3), 3, 0))
    theirs = GaussianMixture(3, covariance_type="diag", tol=1e-9, random_state=0).fit(x).predict_proba(x)
    assert adjusted_rand_score(ours.argmax(axis=1), theirs.argmax(axis=1)) == 1
    np.testing.assert_allclose(np.sort(ours), np.sort(theirs), atol=1e-3)


def test_the_autoencoder_recovers_sparse_causes():
    rng = np.random.default_rng(3)
    causes = rng.random((400, 64)) < 0.04
    x = causes @ rng.normal(size=(64, 48))
    codes = autoencode(x - x.mean(axis=0), 0)
    assert (codes >= 0).all() and (codes > 0).sum(axis=1).max() <= ACTIVE
    alive = codes[:, codes.any(axis=0)]
    assert np.median(np.corrcoef(causes.T, alive.T)[:64, 64:].max(axis=1)) > 0.9


def test_the_committed_table_draws_a_line_for_each_method():
    figure = plot_rivals(committed("gsm8k/rivals"))
    assert {line.get_label() for line in figure.axes[0].lines} == {CONTRASTS, AGAIN, *METHODS}
    assert png(figure).startswith(b"\x89PNG")


@pytest.mark.download
def test_the_recording_replays_the_committed_table(tmp_path):
    plans = set((BUNDLED / "data" / "plans" / "gsm8k").rglob("*"))
    command = [sys.executable, "-m", "benchmarks.rivals", "--out", tmp_path / "rivals.csv"]
    subprocess.run(command, cwd=BUNDLED, check=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "rivals.csv"), committed("gsm8k/rivals"), atol=2e-3)
    assert set((BUNDLED / "data" / "plans" / "gsm8k").rglob("*")) == plans
