"""Editing from end to end: with scripted judges, on the recorded example, and the committed real tables."""

import re
import subprocess
import sys

import pandas as pd
import pytest
from word_bank import bank, study_of, word_judge

import howhard
from howhard.editing.design import strongest
from howhard.editing.experiment import check_edits, choose_edits, choose_panel, result_tables
from howhard.editing.panel import answer_edits
from howhard.editing.rewriting import parse_rewrite, rewrite, rewrite_requests
from howhard.editing.shifts import by_hypothesis, shift_table
from howhard.errors import InputError, JudgeError
from howhard.explain.items import planned_items
from howhard.judges.config import scripted
from howhard.judges.replies import scripted_reply
from howhard.report.tables import committed
from howhard.study.settings import load_study

YES = "solvable=yes correct=yes changed=yes same=yes"


def editor(verdict=lambda request: YES, seen=None, answer="7"):
    """Adds or removes a word, but finds that nothing about a violin applies."""
    words = word_judge().script

    def script(request):
        if not request.template.startswith("edit"):
            return words(request)
        if seen is not None:
            seen.append(request)
        if request.template.startswith("edit_verify"):
            return verdict(request)
        item = request.fields["item"].partition("\n")[0]
        for number, order in enumerate(request.fields["changes"].splitlines(), 1):
            if "violin" not in order:
                word = "".join(re.findall(r"It \w+ the (\w+)", order)) or "indeed"
                new = item.replace(word, "") if "false" in order else f"{item} {word}"
                return f"CHANGE: {number}\nITEM: {new}\nWORKING: none\nANSWER: {answer}"
        return "CHANGE: none"

    return scripted("editor", script)


def make_edits(study, judge):
    return check_edits(study, judge, rewrite(judge, choose_edits(study, judge), most=study.edit.changes))


def with_edit(study, **settings):
    return study.model_copy(update={"edit": study.edit.model_copy(update=settings)})


@pytest.fixture
def study(tmp_path):
    return study_of(tmp_path, bank().assign(answer="7"))


def test_edits_tell_a_cause_from_a_correlate(study):
    """Zebras and harbours both predict difficulty, but only a zebra trips this respondent."""
    seen = []
    edits = make_edits(study, editor(seen=seen))
    respondent = scripted("respondent", lambda request: f"Answer: {7 + ('zebra' in request.user)}")
    outcomes = answer_edits(study, [respondent], edits)
    table = shift_table(outcomes, ["hypothesis"]).reset_index()
    found = table.set_index([table.hypothesis.str.extract(r"(\w+)\.")[0].fillna(""), "direction"])["shift"]
    assert found["zebra"].to_dict() == {"harder": -1, "easier": 1}
    assert found["harbour"].tolist() == [0, 0] and found[""].tolist() == [0]
    assert set(edits.status[edits.hypothesis.str.contains("violin")]) == {"skipped"}
    assert set(edits.query("direction == 'harder' and hypothesis.str.contains('harbour')").change) == {"remove"}

    assert set(planned_items(study).set_index("item_id").split[edits.item_id]) == {"test"}
    assert not any(re.search("harder|easier", request.system + request.user) for request in seen)
    assert not any(re.search(r"Q\d{3}", t.to_csv()) for t in result_tables(edits, outcomes, "editor").values())


def test_one_edit_can_apply_several_hypotheses(study):
    one_change, seen = editor().script, []

    def script(request):
        if request.template == "edit_verify_several":
            seen.append(request.fields["change"])
        if request.template != "edit_rewrite_several" or len(request.fields["changes"].splitlines()) < 3:
            return one_change(request)
        assert "until you have 2" in request.user
        return "CHANGE: 3 and 1\nITEM: Another text\nWORKING: none\nANSWER: 7"

    study = with_edit(study, changes=2)
    judge = scripted("editor", script)
    edits, possible = make_edits(study, judge), choose_edits(study, judge)
    edit = edits[edits.new_text == "Another text"].iloc[0]
    same_edit = f"item_id == {edit.item_id!r} and direction == {edit.direction!r}"
    first, second, third = possible.query(same_edit).hypothesis
    assert edits.query(same_edit)[["hypothesis", "status"]].to_numpy().tolist() == [
        [second, "skipped"],
        [f"{first}\n{third}", "accepted"],
    ]
    assert any(first in order and third in order and second not in order for order in seen)
    outcomes = answer_edits(study, [scripted("respondent", lambda request: "7")], edits)
    assert set(by_hypothesis(outcomes).reset_index().hypothesis) <= set(possible.hypothesis)


@pytest.mark.parametrize(
    ("said", "taken"), [("2", [1]), ("1, 3", [0, 2]), ("1,2,3", None), ("0", None), ("1, 4", None)]
)
def test_a_rewrite_names_no_more_changes_than_were_allowed(said, taken):
    parsed = parse_rewrite(f"CHANGE: {said}\nITEM: A\nWORKING: B\nANSWER: 7", count=3, most=2)
    assert parsed == (taken and (taken, "A", "7"))


def test_a_range_of_p_correct_needs_items_in_it(study):
    with pytest.raises(InputError, match=r"no test item has a p_correct from 0\.999 to 1"):
        choose_edits(with_edit(study, p_correct=(0.999, 1)), editor())


def test_a_letter_can_be_scored_by_its_share_of_the_options_probability(study):
    edit = {"item_id": "1", "direction": "harder", "hypothesis": "h", "status": "accepted", "answer": "(B)"}
    edits = pd.DataFrame(
        [edit | {"text": "Who?\n(A) Al\n(B) Bo", "new_text": "Which?\n(A) Al\n(B) Bo", "new_answer": "A"}]
    )
    reply = scripted_reply("(", {"A": 0.5, "B": 0.2, " B": 0.1, "C": 0.1, "None": 0.1}, ")")
    study = with_edit(study, score="probability")
    (row,) = answer_edits(study, [scripted("respondent", lambda request: reply, top_k=5)], edits).itertuples()
    assert (row.before, row.after) == ("wrong", "right")
    assert (row.accuracy_before, row.accuracy_after) == pytest.approx((3 / 8, 5 / 8))
    with pytest.raises(InputError, match="needs log-probabilities"):
        answer_edits(study, [scripted("hard", lambda request: "(A)")], edits)


def test_a_paraphrase_must_keep_its_answer_and_a_rewrite_its_form_of_answer(study):
    edits = make_edits(study, editor(answer="8"))
    assert set(edits.reason[edits.direction == "paraphrase"]) == {"answer changed"}
    with pytest.raises(JudgeError, match=r"no rewrite was accepted.*answer of another form"):
        make_edits(study, editor(answer="seven").model_copy(update={"model": "wordy"}))


def test_items_without_answers_are_refused_before_any_call(tmp_path):
    with pytest.raises(InputError, match="column answer"):
        make_edits(study_of(tmp_path, bank()), scripted("unused", lambda request: 1 / 0))


def test_a_hypothesis_whose_weight_contradicts_its_correlation_is_not_tested():
    matches = pd.DataFrame({"long": [0, 0, 0, 1, 1, 1], "wordy": [0, 0, 1, 0, 1, 1], "never": 0})
    assert strongest(matches, 9 * matches.long - matches.wordy, 5).to_dict() == pytest.approx({"long": 9})


def test_the_panel_shares_the_caps_but_not_the_endpoint(study, tmp_path):
    with pytest.raises(InputError, match="--panel NAME"):
        choose_panel(study)
    (tmp_path / "judges.toml").write_text('[paid]\nlike = "vllm"\nmodel = "m"\ninput_price = 1\noutput_price = 1')
    given = {"model": "other", "base_url": "http://127.0.0.1:1/v1", "max_cost": 2, "dry_run": True}
    paid, recorded = choose_panel(study, "paid, smollm2-135m", None, given)
    assert (paid.model, paid.max_cost, paid.dry_run, recorded.via) == ("m", 2, True, "recorded")


@pytest.mark.parametrize(
    ("replies", "status", "reason"),
    [
        ({}, "accepted", ""),
        ({0: YES.replace("correct=yes", "correct=no")}, "rejected", "not correct"),
        ({3: YES.replace("same=yes", "same=no")}, "rejected", "not same"),
        ({0: "?", 1: "?", 2: "?"}, "rejected", "no usable verdict"),  # and never the other verifier's
    ],
)
def test_both_verifiers_must_accept(replies, status, reason):
    judge = editor(lambda request: replies.get(request.draw, YES))
    edited = howhard.edit_item("A cat", "It has the zebra.", "harder", weight=1, judge=judge)
    assert (edited.status, edited.reason, edited.new_text) == (status, reason, "A cat zebra")


def test_an_item_and_its_rewrite_stand_side_by_side_as_text():
    edited = howhard.edit_item("<b>A</b> harbour", "It has the harbour.", "harder", weight=-1, judge=editor())
    assert re.search(r"<b>A</b> harbour +\| <b>A</b>\n", str(edited))
    assert re.search("<mark> ?harbour</mark>", edited._repr_html_()) and "<b>" not in edited._repr_html_()
    assert howhard.edit_item("A", "It has the violin.", "harder", weight=1, judge=editor()).status == "skipped"
    for direction, weight in [("hard", 1), ("harder", 0), ("harder", float("nan"))]:
        with pytest.raises(InputError):
            howhard.edit_item("A", "It has the zebra.", direction, weight=weight, judge=editor())


def test_the_example_replays_with_no_earlier_run(tmp_path):
    command = [sys.executable, "-c", "from howhard.cli import main; main()", "edit", "example"]
    subprocess.run([*command, "--out", tmp_path, "--panel", "smollm2-360m"], check=True)
    edits = pd.read_csv(tmp_path / "edits.csv")
    assert set(edits.direction) == {"harder", "easier", "paraphrase"}
    assert set(edits.accuracy_before) == set(edits.accuracy_after) == {0, 1}
    assert "smollm2-360m" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["gsm8k", "bbh"])
def test_a_real_studys_tables_follow_from_its_outcomes(name):
    attempts, outcomes = committed(f"{name}/edit_attempts"), committed(f"{name}/edit_outcomes")
    assert attempts.item_id.nunique() == load_study(name).edit.items
    assert len(outcomes) == (attempts.status == "accepted").sum() * outcomes.model.nunique()
    for table in ("edits", "edit_shifts", "edit_effects"):
        again = result_tables(attempts, outcomes, "model-labelled")[table].select_dtypes("number")
        pd.testing.assert_frame_equal(again, committed(f"{name}/{table}")[again.columns], atol=1e-6)


@pytest.mark.download
@pytest.mark.parametrize("name", ["gsm8k", "bbh"])
def test_a_real_study_replays_from_recordings_that_hold_no_question(name):
    study = load_study(name)
    judge, panel = study.one_judge(None), choose_panel(study)
    edits = make_edits(study, judge)
    for table, replayed in result_tables(edits, answer_edits(study, panel, edits), judge.name).items():
        numbers = replayed.select_dtypes("number").reset_index(drop=True)
        pd.testing.assert_frame_equal(numbers, committed(f"{name}/{table}")[numbers.columns], atol=1e-5)
    assert planned_items(study).set_index("item_id").p_correct[edits.item_id].round(4).between(0.3, 0.7).all()

    def runs(text):
        return {text[start : start + 40] for start in range(len(text) - 39)}

    files = [model.recordings / f"edits-{name}.parquet" for model in (judge, *panel)]
    stored = pd.concat(map(pd.read_parquet, files)).set_index("key").reply
    # BBH is made from templates, so what a rewrite adds can match another question. It must not match its own.
    for request in rewrite_requests(choose_edits(study, judge), most=study.edit.changes):
        assert runs(stored.pop(request.key(judge.id))).isdisjoint(runs(request.fields["item"]))
    assert runs("".join(stored)).isdisjoint(runs("".join(edits.text)))
