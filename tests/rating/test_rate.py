"""`howhard rate` from end to end, with scripted and recorded judges."""

import re

import numpy as np
import pandas as pd
import pytest
from command_line import howhard as command
from loopback import sensible, serve
from scipy.special import expit

import howhard
from howhard.errors import DryRun, InputError, JudgeError, Pending
from howhard.files.reader import read_table
from howhard.judges.backends.importing import import_files
from howhard.judges.config import choose_judges, scripted
from howhard.judges.request import scripted_reply
from howhard.paths import BUNDLED
from howhard.rating import output
from howhard.rating.findings import findings
from howhard.rating.formats import FORMATS
from howhard.rating.screen import screen_results

SCREEN = pd.read_csv(BUNDLED / "data" / "screen.csv")


def level(text):
    """What a scripted judge sees: the number in a test item, or the obvious in the screen."""
    found = re.search(r"level (\S+)", text)
    return float(found[1]) if found else 2.0 if text in set(SCREEN.hard) else -2.0


def reply_to(fields, sign=1):
    seen = {name: sign * level(text) for name, text in fields.items()}
    if "item" in seen:
        return f"[[{expit(-seen['item']):.2f}]]"
    if "first" in seen:
        return f"[[{int(seen['first'] > seen['second'])}]]"
    return f"[[{''.join(sorted(seen, key=seen.get, reverse=True))}]]"


def counting(name="sensible", reply=lambda request: reply_to(request.fields), **settings):
    asked = []
    return scripted(name, lambda request: asked.append(request) or reply(request), **settings), asked


def bank(n=40, anchors=0, domain="all", seed=0):
    rng = np.random.default_rng(seed)
    seen = rng.normal(size=n).round(3)
    items = pd.DataFrame({"item_id": [f"{i:03}" for i in range(n)], "text": [f"level {x}" for x in seen]})
    known = np.where(np.arange(n) < anchors, 0.5 + seen + rng.normal(0, 0.5, n), np.nan)
    return items.assign(domain=domain, difficulty=known)


def agreement(ratings):
    return ratings.items.score.corr(ratings.items.text.map(level), method="spearman")


@pytest.mark.parametrize("format", FORMATS)
def test_three_calls_per_item_give_relative_scores_and_no_invented_scale(format):
    judge, asked = counting()
    ratings = howhard.rate(bank(), judge, format=format)
    assert sum(request.template != "screen" for request in asked) == 120
    assert agreement(ratings) > 0.85
    assert list(ratings.items) == ["item_id", "score", "se", "rank", "pretest", "domain", "text"]
    assert ratings.items["rank"].is_monotonic_increasing
    assert ratings.items.score.is_monotonic_increasing
    assert ratings.items.pretest.sum() == 20
    assert re.search("comparison noise only.*validity is unknown", " ".join(findings(ratings)))


def test_a_judge_with_log_probabilities_is_asked_for_soft_answers():
    def soft(request):
        seen = [level(text) for text in request.fields.values()]
        p = expit(3 * (seen[0] - seen[1]) + 1 if len(seen) == 2 else -seen[0])
        tenth = min(int(10 * p), 8)
        pair, estimate = [{"1": p, "0": 1 - p}], ["0", ".", {str(tenth): 0.6, str(tenth + 1): 0.4}]
        return scripted_reply("[[", *(pair if len(seen) == 2 else estimate), "]]")

    judge, asked = counting("soft", soft, top_k=5)
    ratings = howhard.rate(bank(), judge)
    assert {request.template for request in asked} == {"screen", "absolute_zero_shot", "pairwise_zero_shot"}
    assert agreement(ratings) > 0.99
    assert ratings.judges.position.item() == pytest.approx(1, abs=0.15)


def test_the_budget_bounds_the_screen_and_further_draws_and_names_its_minimum():
    def flaky(request):
        refuses = request.draw == 0 and int(request.key("")[:2], 16) < 50
        return "No." if refuses else reply_to(request.fields)

    judge, asked = counting("flaky", flaky)
    with pytest.raises(InputError, match="the minimum is 93 "):
        howhard.rate(bank(), judge, budget=92)
    assert not asked
    ratings = howhard.rate(bank(), judge, budget=120)
    assert len(asked) == 120
    assert any(request.draw for request in asked)
    assert ratings.judges.unusable.item() > 5
    assert ratings.items.score.notna().all()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("fault", ["backwards", "by position"])
def test_the_screen_stops_a_senseless_judge_before_any_item(format, fault):
    def reply(request):
        if fault == "backwards":
            return reply_to(request.fields, -1)
        return "[[ABCDEF]]" if "A" in request.fields else "[[1]]"

    judge, asked = counting(reply=reply)
    with pytest.raises(JudgeError, match=r"failed the screen.*--no-screen"):
        howhard.rate(bank(), judge, format=format)
    assert {request.template for request in asked} == {"screen"}


def test_the_recorded_screens():
    large, *small = choose_judges("model-labelled,smollm2-1.7b,smollm2-360m")
    assert screen_results(large, ["absolute", "fine", "pairwise", "ranking"]).passed.all()
    assert not any(screen_results(judge, ["pairwise"]).passed.item() for judge in small)


def test_each_domain_is_calibrated_only_by_its_own_anchors():
    backwards = bank(30, 12, "backwards", 2).eval("difficulty = -difficulty")
    items = pd.concat([bank(40, 20, "good"), bank(20, 3, "few", 1), backwards, bank(1, 0, "alone")])
    ratings = howhard.rate(items, counting()[0])
    table, said = ratings.items, " ".join(findings(ratings))
    good = table[table.domain == "good"]
    assert set(table.domain[table.difficulty.notna() | table.p_correct.notna()]) == {"good"}
    assert ((good.low < good.difficulty) & (good.difficulty < good.high)).all()
    assert good.p_correct.is_monotonic_decreasing
    assert good.se.between(0.35, 0.9).all()
    assert not good.pretest.any()
    assert all(words in said for words in ("BACKWARDS", "3 anchors give no scale", "Not rated", "pupils' answers"))
    assert "Each is its own scale" in output.report(ratings)


def test_proportions_correct_anchor_too_and_the_ratings_are_a_prior():
    items = bank(30, 20)
    items = items.assign(p_correct=expit(-items.difficulty)).drop(columns="difficulty")
    table = howhard.rate(items, counting()[0]).items
    given = table.merge(items, on="item_id", suffixes=("", "_given")).dropna()
    assert abs((given.p_correct - given.p_correct_given).mean()) < 0.03
    hardest, easiest = table.iloc[-1], table.iloc[0]
    log = pd.DataFrame({"user_id": range(10), "item_id": hardest.item_id, "correct": 1})
    updated = howhard.fit_rasch(log, prior=table).items.set_index("item_id")
    assert updated.difficulty[hardest.item_id] < hardest.difficulty - 0.3
    assert updated.loc[easiest.item_id, ["difficulty", "se"]].tolist() == pytest.approx(
        [easiest.difficulty, easiest.se]
    )


def test_added_items_cost_three_calls_each_and_a_repeat_costs_none(tmp_path):
    (judge, asked), items = counting(), bank(50)
    first = howhard.rate(items[:40], judge, plans=tmp_path)
    asked.clear()
    pd.testing.assert_frame_equal(howhard.rate(items[:40][::-1], judge, plans=tmp_path).items, first.items)
    assert not asked
    assert agreement(howhard.rate(items, judge, plans=tmp_path)) > 0.98
    assert len(asked) == 30
    with pytest.raises(InputError, match="150 in the saved plan"):
        howhard.rate(items, judge, plans=tmp_path, budget=120)
    assert howhard.rate(items, judge, plans=tmp_path, budget=120, replan=True).judges.calls.item() == 106
    asked.clear()
    howhard.rate(items.replace(items.text[0], "level 9"), judge, plans=tmp_path, budget=120)
    assert asked
    assert all("level 9" in request.fields.values() for request in asked)


def test_judges_are_pooled_within_one_budget_and_get_the_context():
    (one, asked), (two, more) = counting("one"), counting("two")
    ratings = howhard.rate(bank(), [one, two], budget=240, audience="trainee nurses", time_limit=45)
    assert len(asked) == len(more) == 120
    assert re.search("trainee nurses.*45 seconds", asked[-1].system, re.DOTALL)
    assert ratings.judges.judge.tolist() == ["one", "two"]
    with pytest.raises(InputError, match="audiense: unknown key"):
        howhard.rate(bank(), one, audiense="a slip")


def test_a_dry_run_quotes_every_round_and_saves_nothing(tmp_path):
    judge, asked = counting(dry_run=True)
    with pytest.raises(DryRun, match="134 calls"):
        howhard.rate(bank(), judge, plans=tmp_path / "plans")
    assert not asked
    assert not (tmp_path / "plans").exists()


@pytest.mark.parametrize(("format", "rounds"), [("mixed", 3), ("ranking", 2)])
def test_sheets_go_out_in_few_rounds(tmp_path, format, rounds):
    settings = {"model": "scripted panel", "outbox": tmp_path / "out", "sheet_format": "csv"}
    options = {"format": format, "plans": tmp_path, "judge_settings": settings}
    for _ in range(rounds):
        with pytest.raises(Pending):
            howhard.rate(bank(20), "sheets", **options)
        for path in list(tmp_path.glob("out/*/*.csv")):
            rows = pd.read_csv(path).dropna(subset="row").set_index("row").drop(columns=["answer", "instructions"])
            rows.apply(lambda row: reply_to(row.dropna()), axis=1).rename("answer").to_csv(path)
            import_files([path])
            path.unlink()
    assert agreement(howhard.rate(bank(20), "sheets", **options)) > 0.95


def test_saved_hypotheses_say_what_applies_to_each_item(tmp_path):
    def reply(request):
        if request.template != "match_hypotheses":
            return reply_to(request.fields)
        return "10" if level(request.fields["item"]) > 0 else "01"

    (saved := tmp_path / "hypotheses.csv").write_text("hypothesis,weight\nIs <b>high</b>,0.7\nIs low,-0.2\n")
    items = pd.concat([bank(6, domain="a"), bank(6, domain="b", seed=1)])
    ratings = howhard.rate(items, counting(reply=reply)[0], hypotheses=saved)
    reasons = ratings.reasons.merge(items)
    assert len(reasons) == 12
    assert (reasons.adds == np.where(reasons.text.map(level) > 0, 0.7, -0.2)).all()
    assert "Is &lt;b&gt;high" in output.report(ratings)
    with pytest.raises(InputError, match="36 to match the hypotheses"):
        howhard.rate(items, counting(reply=reply)[0], hypotheses=saved, budget=50)


def test_text_stays_text_and_a_failed_run_leaves_earlier_results(tmp_path, monkeypatch):
    items = bank(8)
    items.loc[0, ["item_id", "text"]] = ["$\\frac{<i>$", "=1+1 <script>x</script> {{ a }} [[1]] level 0"]
    ratings = howhard.rate(items, counting()[0])
    output.write_ratings(ratings, out := tmp_path / "out")
    for name in ("ratings.csv", "ratings.xlsx"):
        assert set(read_table(out / name, ["item_id", "text"]).text) == set(items.text)
    assert "'=1+1" in (out / "ratings.csv").read_text()
    assert not re.search("<script|<i>", (out / "report.html").read_text(encoding="utf-8"))
    before = {path: path.read_bytes() for path in out.iterdir()}
    monkeypatch.setattr(output, "report", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        output.write_ratings(howhard.rate(bank(9), counting()[0]), out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_the_bundled_file_replays_with_no_key(tmp_path):
    assert "--judge NAME" in command("rate", "example", "--out", tmp_path)
    assert command("rate", "example", "--judge", "model-labelled", "--out", tmp_path) == 0
    truth = pd.read_csv(BUNDLED / "data" / "example" / "truth.csv").set_index("item_id").difficulty
    new = pd.read_csv(tmp_path / "ratings.csv", index_col="item_id").query("known.isna()")
    assert len(new) == 40
    assert truth[new.index].between(new.low, new.high).mean() >= 0.85
    assert new.difficulty.corr(truth) > 0.5


@pytest.mark.parametrize("logprobs", [True, False])
def test_an_endpoint_works_by_default_with_or_without_log_probabilities(tmp_path, logprobs):
    sums = pd.DataFrame({"Nr": range(20), "Vraag": [f"{2**n} + 3" for n in range(1, 21)]})
    sums.to_csv(path := tmp_path / "sums.csv", index=False, sep=";")
    with serve(lambda body, **_: sensible(body | {"logprobs": logprobs})) as server:
        judge = ["--model", "scripted", "--base-url", server.url, "--no-screen", "--budget", 70]
        columns = ["--column", "item_id=Nr", "--column", "text=Vraag"]
        assert command("rate", path, "--out", tmp_path, *judge, *columns) == 0
    ratings = pd.read_csv(tmp_path / "ratings.csv")
    assert len(server.calls) == 70
    assert ratings.item_id.corr(ratings["rank"]) > 0.95
