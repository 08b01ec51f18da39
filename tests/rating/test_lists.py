"""The list format, with scripted and simulated judges."""

import numpy as np
import pandas as pd
import pytest
from command_line import howhard as command
from levels import agreement, bank, counting, level, line_for, reply_to
from scipy.linalg import lstsq

import howhard
from howhard.errors import DryRun, JudgeError, Pending
from howhard.judges.backends.importing import import_files
from howhard.judges.items import Item
from howhard.judges.lists import parse_list
from howhard.judges.replies import make_reply
from howhard.judges.spending import tokens_in
from howhard.rating.evidence import fit_scores
from howhard.rating.findings import findings
from howhard.rating.formats import design_for
from howhard.rating.list_rounds import LIST_TOKENS
from howhard.rating.rounds import collect
from howhard.rating.simulation import SimulatedJudge
from howhard.stats.list_effects import SHRINKAGE, fit_list_effects

OPEN, CHOICE = Item("2 + 2"), Item("Which?", "B", (("A", "x"), ("B", "y"), ("C", "z")))


def lists_of(asked):
    return [request.tasks for request in asked if request.template == "list"]


@pytest.mark.parametrize(
    ("line", "p"),
    [
        *[(line, 0.7) for line in ("1: 0.70", "1. 0,7", "**Task 1:** 70%", "| 1 | .70 |", "- 1) 70", "[[1]] 0.7")],
        ("1: 0.70 (an easy one)", 0.7),
        ("1: 1", 1.0),
        *[(line, None) for line in ("1: 1.5", "1: 0.6 or 0.7", "1: easy", "1: -0.7", "1: 0.7\n1: 0.2", "0.7", "")],
    ],
)
def test_a_line_is_read_or_costs_only_its_item(line, p):
    first, second = parse_list(f"Here you are:\n{line}\n2: 0.31", [OPEN, OPEN])
    assert (first and first.p_correct, second.p_correct) == (p, 0.31)


@pytest.mark.parametrize(
    ("line", "p"),
    [
        ("A 0.20, B 0.70, C 0.10", 0.7),
        ("A=20% B=70% C=10%", 0.7),
        ("(A) 0,2; (B) 0,7; (C) 0,1", 0.7),
        ("0.7", 0.7),
        ("A 0.3, B 0.7", None),
        ("A 0.5, B 0.7, C 0.4", None),
        ("A 0.2, B 0.6, C 0.1, D 0.1", None),
    ],
)
def test_shares_must_cover_the_options_and_add_up(line, p):
    estimate = parse_list(f"1: {line}\n2: 0.5", [CHOICE, OPEN])[0]
    assert (estimate and estimate.p_correct) == pytest.approx(p)


def test_a_reply_that_counts_from_zero_or_past_the_end_is_not_used():
    assert parse_list("0: 0.1\n1: 0.2", [OPEN, OPEN]) is None
    assert parse_list("1: 0.1\n2: 0.2\n3: 0.3", [OPEN, OPEN]) is None


def test_two_passes_in_different_groupings_take_a_tenth_of_a_call_an_item():
    judge, asked = counting()
    ratings = howhard.rate(bank(200), judge)
    lists = lists_of(asked)
    assert len(asked) == 1 + 18 and all(20 <= len(tasks) <= 24 for tasks in lists)
    assert max(len(set(a) & set(b)) for a in lists for b in lists if a != b) < 10
    assert agreement(ratings) > 0.99
    assert ratings.items.p_judge.to_numpy() == pytest.approx(1 / (1 + np.exp(ratings.items.text.map(level))), abs=0.01)
    assert "difficulty" not in ratings.items and "p_correct" not in ratings.items
    with pytest.raises(DryRun, match="19 calls"):
        howhard.rate(bank(200), counting("other", dry_run=True)[0])


def test_lists_are_bounded_by_tokens():
    items, (judge, asked) = bank(30), counting()
    howhard.rate(items.assign(text=items.text + " word" * 2000), judge, screen=False)
    assert max(tokens_in("".join(tasks)) for tasks in lists_of(asked)) <= LIST_TOKENS
    assert len(asked) <= 2 * 8


def test_the_fit_is_penalised_least_squares():
    rng = np.random.default_rng(0)
    item, group = np.tile(np.arange(30), 2), np.append(np.arange(30) % 3, 3 + np.arange(30) // 10)
    y = rng.normal(size=60)
    design = np.hstack([np.eye(30)[item], np.eye(6)[group]])
    penalty = np.sqrt(SHRINKAGE) * np.eye(36)[30:]
    expected = lstsq(np.vstack([design, penalty]), np.append(y, np.zeros(6)))[0][:30]
    fit = fit_list_effects(pd.DataFrame({"item_id": item, "list": group, "estimate": y}))
    assert fit.value.to_numpy() == pytest.approx(expected)


def test_the_effects_of_lists_are_removed_and_the_se_matches_the_noise():
    judge = SimulatedJudge(600, list_noise=1.0)
    scores = fit_scores(judge.ids, collect({"d": judge.ids}, design_for("list", False), 1800, judge)[1]).items
    seen = pd.Series(judge.seen_alone)
    error = scores.score - (seen - seen.mean()) / seen.std()
    assert error.std() < 0.2
    assert (error / scores.se).std() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("refusal", ["I cannot help with that.", make_reply(None, "m", "content_filter")])
def test_a_refused_list_is_split_until_the_item_at_fault_stands_alone(refusal):
    items = bank(40)
    items.loc[[3, 17], "text"] += " forbidden"
    judge, asked = counting(reply=lambda request: refusal if "forbidden" in request.user else reply_to(request.fields))
    ratings = howhard.rate(items, judge)
    unrated = ratings.items[ratings.items.score.isna()]
    assert list(unrated.item_id) == ["003", "017"] and unrated.flag.str.startswith("not rated").all()
    assert len(asked) < 45 and agreement(ratings) > 0.98


def test_a_line_that_was_cut_off_is_not_used_and_a_missed_item_is_asked_again():
    def reply(request):
        lines = [
            f"{n}: {line_for(task)}" for n, task in enumerate(request.tasks, 1) if "shy" not in task or request.draw > 1
        ]
        return make_reply("\n".join(lines)[:-2], "m", "length") if request.draw < 2 else "\n".join(lines)

    items = bank(20)
    items.loc[0, "text"] += " shy"
    table = howhard.rate(items, counting(reply=reply)[0], screen=False).items
    assert table.p_judge.to_numpy() == pytest.approx(1 / (1 + np.exp(table.text.map(level))), abs=0.01)


def test_a_judge_that_cannot_follow_the_format_is_told_another():
    judge, asked = counting(reply=lambda request: "[[0.5]]")
    with pytest.raises(JudgeError, match="--format mixed"):
        howhard.rate(bank(), judge)
    assert len(asked) == 1
    with pytest.raises(JudgeError, match="no usable answer"):
        howhard.rate(bank(), judge, screen=False)


def test_added_items_are_listed_with_a_few_old_ones(tmp_path):
    (judge, asked), items = counting(), bank(46)
    howhard.rate(items[:40], judge, plans=tmp_path)
    asked.clear()
    assert agreement(howhard.rate(items, judge, plans=tmp_path)) > 0.99
    assert [(len(tasks), len(set(tasks) & set(items.text[40:]))) for tasks in lists_of(asked)] == [(10, 6)] * 2


@pytest.mark.parametrize("format", ["list", "mixed"])
def test_identical_items_are_asked_once_and_tie(format):
    items, (judge, asked) = bank(10), counting()
    table = howhard.rate(pd.concat([items, items[:1].assign(item_id="copy")]), judge, format=format).items
    assert len(table[table.text == items.text[0]][["score", "rank"]].drop_duplicates().dropna()) == 1
    assert max(request.user.count(items.text[0] + "\n") for request in asked) == 1


def test_each_domain_has_its_audience_and_unused_columns_are_named():
    items = pd.concat([bank(3, domain="a").assign(audience="aged 6"), bank(3, domain="b")]).assign(Author="Ann")
    judge, asked = counting()
    ratings = howhard.rate(items, judge, screen=False, audience="aged 12")
    assert sorted("aged 6" in r.system and "aged 12" not in r.system for r in asked) == [False, False, True, True]
    assert "Columns that the judge does not see: Author." in findings(ratings)
    assert set(ratings.items.Author) == {"Ann"}


@pytest.mark.parametrize("format", ["list", "mixed"])
def test_items_with_one_stem_are_told_apart_by_their_options(format):
    items = pd.DataFrame({"item_id": list("abc"), "passage": "Look closely.", "text": "Which is the largest?"})
    items = items.assign(option_a=["level -3", "level 0", "level 3"], option_b="x", option_c="y", answer="x")
    judge, asked = counting()
    ratings = howhard.rate(items, judge, format=format, screen=False)
    assert list(ratings.items.item_id) == list("abc")
    assert any(
        "Look closely.\n\nWhich is the largest?\n(A) level 3\n(B) x\n(C) y\nRight answer: B" in r.user for r in asked
    )
    if format == "list":
        assert ratings.options.groupby("item_id").share.sum().to_numpy() == pytest.approx(1)
        assert list(ratings.options.option[ratings.options.is_key]) == list("BBB")
        nobody, beats = (
            f"option A may {words}; option C may {words}" for words in ("draw almost nobody", "beat the key")
        )
        assert list(ratings.items.flag) == [nobody, "", beats]


def test_five_teachers_get_a_pass_each_and_one_who_goes_against_the_rest_is_named(tmp_path):
    (tmp_path / "judges.toml").write_text(
        '[teachers]\nlike = "sheets"\nmodel = "t"\nabsolute_draws = 5\nsheet_format = "csv"'
    )
    options = {"judge_settings": {"file": tmp_path / "judges.toml", "outbox": tmp_path}, "plans": tmp_path}
    with pytest.raises(Pending):
        howhard.rate(bank(30), "teachers", **options)
    sheets = sorted(tmp_path.glob("teachers/*.csv"))
    assert [path.name[:10] for path in sheets] == [f"list-pass{n}" for n in range(1, 6)]
    for number, path in enumerate(sheets):
        rows = pd.read_csv(path).dropna(subset="row")
        rows["answer"] = [f"{float(line_for(task, -1 if number == 3 else 1)):.0%}" for task in rows.task]
        rows[:-1].to_csv(path)
        assert "rows left open" in import_files([path]) and "30 answers" not in import_files([path])
        rows.to_csv(path)
        assert command("import", path) == 0
    ratings = howhard.rate(bank(30), "teachers", **options)
    assert list(ratings.judges.weight) == [0.25, 0.25, 0.25, 0, 0.25]
    assert agreement(ratings) > 0.99 and ratings.agreement.shape == (5, 5)
    assert "No weight for teachers 4: it goes against the other judges." in findings(ratings)


def test_people_may_write_a_letter_or_a_percentage(tmp_path):
    options = {"format": "mixed", "screen": False, "plans": tmp_path}
    options["judge_settings"] = {"model": "teacher", "outbox": tmp_path / "out", "sheet_format": "csv"}
    for _ in range(2):
        with pytest.raises(Pending):
            howhard.rate(bank(8), "sheets", **options)
        (path,) = tmp_path.glob("out/*/*.csv")
        rows = pd.read_csv(path).dropna(subset="row")
        rows.assign(answer="hard").to_csv(path)
        assert ("0.7 or 70%" if "item" in rows else "A if the first task is harder") in command("import", path)
        if "item" in rows:
            rows["answer"] = [f"{float(line_for(text)):.0%}" for text in rows["item"]]
        else:
            rows["answer"] = np.where(rows["first"].map(level) > rows["second"].map(level), "A", "second")
        rows.to_csv(path)
        assert command("import", path) == 0
        path.unlink()
    assert agreement(howhard.rate(bank(8), "sheets", **options)) > 0.99
