"""Study files, plans and the run folder."""

import pandas as pd
import pytest

from howhard.agreement.sampling import planned_sample
from howhard.errors import InputError
from howhard.files.folders import staged
from howhard.study.bank import calibrated_bank
from howhard.study.runs import open_run
from howhard.study.settings import load_study


@pytest.fixture
def study(tmp_path):
    rows = "".join(f"{n:03},{n} + 1,{0.9 - n / 25:.2f}\n" for n in range(20))
    (tmp_path / "items.csv").write_text("item_id,text,p_correct\n" + rows)
    (tmp_path / "study.toml").write_text('[data]\nitems = "items.csv"\n[sample]\nper_stratum = 2\n')
    return tmp_path / "study.toml"


def append(path, text):
    path.write_text(path.read_text() + text)


def sample_of(path, replan=False):
    loaded = load_study(path)
    return planned_sample(loaded, calibrated_bank(loaded), replan)


def test_known_proportions_become_difficulties_that_run_the_other_way(study):
    bank = calibrated_bank(load_study(study))
    assert bank.difficulty.is_monotonic_increasing
    assert (bank.item_id[10], bank.difficulty[10]) == ("010", pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stratas = 3", r"sample\.stratas: unknown key"),
        ("strata = 1", r"sample\.strata: .*greater"),
        ("strata = \n", "line 5"),
        ("[domains.adition]", "no domain 'adition'"),
    ],
)
def test_a_wrong_study_file_names_the_place(study, text, cause):
    append(study, text)
    with pytest.raises(InputError, match=rf"study\.toml: .*{cause}"):
        calibrated_bank(load_study(study))


def test_answers_to_an_item_without_text_are_refused(study):
    (study.parent / "log.csv").write_text("user_id,item_id,correct\na,001,1\na,7,0\n")
    study.write_text('[data]\nitems = "items.csv"\nlog = "log.csv"')
    with pytest.raises(InputError, match=r"log\.csv has answers to item '7'.*items\.csv lacks"):
        calibrated_bank(load_study(study))


def test_a_plan_outlasts_last_digits_but_not_other_settings(study):
    loaded, first = load_study(study), sample_of(study)
    shuffled = calibrated_bank(loaded).assign(difficulty=lambda bank: -bank.difficulty)
    assert list(planned_sample(loaded, shuffled).item_id) == list(first.item_id)
    append(study, "strata = 3")
    with pytest.raises(InputError, match=r"other strata.*--replan"):
        sample_of(study)
    assert len(sample_of(study, replan=True)) == 3 * 2 + 2


def test_a_missing_or_stale_stage_says_what_to_run(study, tmp_path):
    def stage(reads, writes, value=1):
        run = open_run(study, tmp_path / "run")
        for name in reads:
            run.read(name)
        run.write(writes, pd.DataFrame({"item_id": ["007"], "value": value}))

    with pytest.raises(InputError, match=r"missing. Run 01_calibration"):
        stage(["bank"], "sample")
    stage([], "bank")
    stage(["bank"], "sample")
    stage(["sample"], "replies/a")
    stage([], "bank")  # the same again changes nothing
    stage(["replies/a"], "judgements/a")
    append(study, '[context]\naudience = "adults"')
    stage(["sample"], "replies/b")
    with pytest.raises(InputError, match=r"stale.*Run 03_elicitation.ipynb with judge a"):
        stage(["judgements/a"], "estimates/a")
    stage([], "bank", value=2)
    with pytest.raises(InputError, match=r"bank has changed since. Run 02_sampling"):
        stage(["replies/b"], "judgements/b")
    append(study.parent / "items.csv", "020,one more,0.1\n")
    with pytest.raises(InputError, match=r"stale.*Run 01_calibration"):
        stage(["replies/b"], "judgements/b")


def test_a_failed_run_leaves_the_folder_as_it_was_and_a_good_one_keeps_other_files(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    for name in ("mine.txt", "report.html"):
        (out / name).write_text("old")
    with pytest.raises(KeyError), staged(out) as folder:
        (folder / "report.html").write_text("half")
        raise KeyError
    assert {path.name: path.read_text() for path in out.iterdir()} == {"mine.txt": "old", "report.html": "old"}
    with staged(out) as folder:
        (folder / "report.html").write_text("new")
    assert {path.name: path.read_text() for path in out.iterdir()} == {"mine.txt": "old", "report.html": "new"}
