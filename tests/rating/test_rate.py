"""`howhard rate` from end to end, with scripted and recorded judges."""

import re

import numpy as np
import pandas as pd
import pytest
from command_line import howhard as command
from levels import agreement, bank, counting, level, reply_to
from loopback import sensible, serve
from scipy.special import expit

import howhard
from howhard.errors import DryRun, InputError, JudgeError, Pending
from howhard.files.reader import read_table
from howhard.judges.backends.importing import import_files
from howhard.judges.config import choose_judges
from howhard.judges.replies import scripted_reply
from howhard.paths import BUNDLED
from howhard.rating import output
from howhard.rating.findings import findings
from howhard.rating.formats import FORMATS
from howhard.rating.report import report
from howhard.rating.screen import screen_calls, screen_results


@pytest.mark.parametrize("format", FORMATS[1:])
def test_three_calls_per_item_give_relative_scores_and_no_invented_scale(format):
    judge, asked = counting()
    ratings = howhard.rate(bank(), judge, format=format)
    assert sum(request.template != "screen" for request in asked) == 120
    assert agreement(ratings) > 0.85
    assert list(ratings.items) == ["item_id", "score", "se", "rank", "pretest", "flag", "domain", "text"]
    assert ratings.items["rank"].is_monotonic_increasing
    assert ratings.items.score.is_monotonic_increasing
    assert ratings.items.pretest.sum() == 20
    assert re.search("noise in the answers only.*validity is unknown", " ".join(findings(ratings)))


def test_a_judge_with_log_probabilities_is_asked_for_soft_answers():
    def soft(request):
        seen = [level(text) for text in request.fields.values()]
        p = expit(3 * (seen[0] - seen[1]) + 1 if len(seen) == 2 else -seen[0])
        tenth = min(int(10 * p), 8)
        pair, estimate = [{"1": p, "0": 1 - p}], ["0", ".", {str(tenth): 0.6, str(tenth + 1): 0.4}]
        return scripted_reply("[[", *(pair if len(seen) == 2 else estimate), "]]")

    judge, asked = counting("soft", soft, top_k=5)
    ratings = howhard.rate(bank(), judge, format="mixed")
    assert {request.template for request in asked} == {"screen", "absolute_zero_shot", "pairwise_zero_shot"}
    assert agreement(ratings) > 0.99
    assert ratings.judges.position.item() == pytest.approx(1, abs=0.15)


def test_the_budget_bounds_the_screen_and_further_draws_and_names_its_minimum():
    def flaky(request):
        refuses = request.draw == 0 and int(request.key("")[:2], 16) < 50
        return "No." if refuses else reply_to(request.fields)

    judge, asked = counting("flaky", flaky)
    with pytest.raises(InputError, match="the minimum is 93 "):
        howhard.rate(bank(), judge, budget=92, format="mixed")
    assert not asked
    ratings = howhard.rate(bank(), judge, budget=120, format="mixed")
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
        if request.tasks:
            return "\n".join(f"{n}: 0.{9 - n}" for n in range(1, 9))
        return "[[ABCDEF]]" if "A" in request.fields else "[[1]]"

    judge, asked = counting(reply=reply)
    with pytest.raises(JudgeError, match=r"failed the screen.*--no-screen"):
        howhard.rate(bank(), judge, format=format)
    assert {request.template for request in asked} == {"screen"}


def test_the_recorded_screens():
    large, *small = choose_judges("model-labelled,smollm2-1.7b,smollm2-360m")
    assert screen_results(large, screen_calls(["absolute", "fine", "pairwise", "ranking", "list"])).passed.all()
    assert not any(screen_results(judge, screen_calls(["pairwise"])).passed.item() for judge in small)


def test_added_items_cost_three_calls_each_and_a_repeat_costs_none(tmp_path):
    (judge, asked), items = counting(), bank(50)
    first = howhard.rate(items[:40], judge, plans=tmp_path, format="mixed")  # the folder then keeps that format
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
    ratings = howhard.rate(bank(), [one, two], budget=240, format="mixed", audience="trainee nurses", time_limit=45)
    assert len(asked) == len(more) == 120
    assert re.search("trainee nurses.*45 seconds", asked[-1].system, re.DOTALL)
    assert ratings.judges.judge.tolist() == ["one", "two"]
    with pytest.raises(InputError, match="audiense: unknown key"):
        howhard.rate(bank(), one, audiense="a slip")


def test_a_dry_run_quotes_every_round_and_saves_nothing(tmp_path):
    judge, asked = counting(dry_run=True)
    with pytest.raises(DryRun, match="134 calls"):
        howhard.rate(bank(), judge, plans=tmp_path / "plans", format="mixed")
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
    assert "Is &lt;b&gt;high" in report(ratings)
    with pytest.raises(InputError, match="36 to match the hypotheses"):
        howhard.rate(items, counting(reply=reply)[0], hypotheses=saved, budget=38)


def test_text_stays_text_and_a_failed_run_leaves_earlier_results(tmp_path, monkeypatch):
    items = bank(8)
    items.loc[0, ["item_id", "text"]] = ["$\\frac{<i>$", "=1+1 <script>x</script> {{ a }} [[1]] level 0"]
    ratings = howhard.rate(items, counting()[0])
    output.write_ratings(ratings, out := tmp_path / "out")
    for name in ("ratings.csv", "ratings.xlsx"):
        assert set(read_table(out / name, ["item_id", "text"]).text) == set(items.text)
    assert "'=1+1" in (out / "ratings.csv").read_text()
    assert not re.search("<script>x|<i>", (out / "report.html").read_text(encoding="utf-8"))
    before = {path: path.read_bytes() for path in out.iterdir()}
    monkeypatch.setattr(output, "report", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        output.write_ratings(howhard.rate(bank(9), counting()[0]), out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.parametrize("format", [[], ["--format", "mixed"]])
def test_the_bundled_file_replays_with_no_key(tmp_path, format):
    assert "--judge NAME" in command("rate", "example", "--out", tmp_path)
    assert command("rate", "example", "--judge", "model-labelled", "--out", tmp_path, *format) == 0
    truth = pd.read_csv(BUNDLED / "data" / "example" / "truth.csv").set_index("item_id").difficulty
    new = pd.read_csv(tmp_path / "ratings.csv", index_col="item_id").query("known.isna()")
    assert len(new) == 52
    if not format:  # only lists give the options' shares
        assert len(pd.read_csv(tmp_path / "options.csv")) == 12 * 4
    new = new[new.option_a.isna()]
    assert truth[new.index].between(new.low, new.high).mean() >= 0.85
    assert new.difficulty.corr(truth) > 0.5


@pytest.mark.parametrize("logprobs", [True, False])
def test_an_endpoint_works_by_default_with_or_without_log_probabilities(tmp_path, logprobs):
    sums = pd.DataFrame({"Nr": range(20), "Vraag": [f"{2**n} + 3" for n in range(1, 21)]})
    sums.to_csv(path := tmp_path / "sums.csv", index=False, sep=";")
    with serve(lambda body, **_: sensible(body | {"logprobs": logprobs})) as server:
        judge = ["--model", "scripted", "--base-url", server.url, "--no-screen", "--budget", 70, "--format", "mixed"]
        columns = ["--column", "item_id=Nr", "--column", "text=Vraag"]
        assert command("rate", path, "--out", tmp_path, *judge, *columns) == 0
    ratings = pd.read_csv(tmp_path / "ratings.csv")
    assert len(server.calls) == 70
    assert ratings.item_id.corr(ratings["rank"]) > 0.95


def test_a_budget_that_a_recording_cannot_fill_leaves_the_plan_as_it_was(tmp_path):
    options = {"format": "mixed", "plans": tmp_path}
    with pytest.raises(JudgeError, match="recording"):
        howhard.rate("example", "model-labelled", budget=400, **options)
    assert howhard.rate("example", "model-labelled", **options).items.score.notna().all()
