"""The README's findings are the numbers of the committed tables."""

from howhard.paths import BUNDLED
from howhard.report.tables import committed, with_interval

README = " ".join((BUNDLED / "README.md").read_text(encoding="utf-8").split())


def short(text):
    return text.replace("0.", ".")


def mean_of(study, method="default", anchors=0):
    table = committed(f"{study}/validation")
    (row,) = table[(table.domain == "mean") & (table.method == method) & (table.anchors == anchors)].itertuples()
    return row


def agreement(row):
    return short(with_interval(row.rho, row.low, row.high))


def test_lists_and_anchors():
    children, wrong_option = mean_of("children"), committed("naep/distractors").iloc[0]
    assert f"{agreement(mean_of('naep'))} on US history" in README
    assert f"{agreement(mean_of('enem'))} on Brazil" in README
    assert f"{children.calls:.0f} calls reach {agreement(children)}" in README
    assert short(f"stems alone it reaches {mean_of('naep', 'stems alone').rho:.2f}") in README
    assert f"in {wrong_option.named:.0%} of the items; a guess would in {wrong_option.chance:.0%}" in README
    assert f"typical error is then {mean_of('kvl', anchors=100).rmse:.2f}" in README


def test_all_pairs():
    means = committed("children/headline").query("domain == 'mean'").set_index("judge")
    assert f"design reach {agreement(means.loc['model-labelled'])}" in README
    assert short(f"scores {means.rho['smollm2-1.7b']:.2f} and {means.rho['smollm2-360m']:.2f}") in README


def test_hypotheses():
    names = ("gsm8k", "bbh", "winogrande")
    methods = [committed(f"{name}/prediction").set_index("method") for name in names]
    claims = {
        "is {:.2f} on GSM8K, {:.2f} on BBH and {:.2f} on WinoGrande": [table.r2["hypotheses"] for table in methods],
        "ours are {:.2f}, {:.2f} and {:.2f}": [committed(f"{name}/answer_key").r2[1] for name in names],
        "gives {:.2f}, {:.2f} and {:.2f}": [table.r2_single["few-shot judge"] for table in methods],
    }
    for claim, values in claims.items():
        assert short(claim.format(*values)) in README


def test_ways_of_asking():
    pairs = committed("children/table_4").iloc[0]
    assert short(f"the difference is {with_interval(pairs.difference, pairs.low, pairs.high)}") in README
    gains = (
        committed("hosted/decoding").query("domain == 'mean' and decision == 'soft minus hard'").set_index("model").rho
    )
    assert short(f"add {gains['gpt-5.2']:.2f} for GPT-5.2 and {gains['gpt-4.1']:.2f} for GPT-4.1") in README


def test_edits():
    gsm8k, bbh = (
        100 * committed(f"{name}/edit_effects").set_index("contrast")[["shift", "low", "high"]]
        for name in ("gsm8k", "bbh")
    )
    gaps = [with_interval(*table.loc["easier minus harder"], decimals=0) for table in (gsm8k, bbh)]
    assert (
        "score {} points higher on the easier than on the harder version on GSM8K, and {} on BBH".format(*gaps)
        in README
    )
    losses = [-table["shift"]["harder minus paraphrase"] for table in (gsm8k, bbh)]
    assert "harder edits lose {:.0f} points on GSM8K and {:.0f} on BBH".format(*losses) in README
    assert f"gain {bbh['shift']['easier minus paraphrase']:.0f} on BBH, but nothing on GSM8K" in README
    assert gsm8k.low["easier minus paraphrase"] < 0
    assert f"solve {committed('gsm8k/edit_panel').accuracy.mean():.0%} of the originals" in README
