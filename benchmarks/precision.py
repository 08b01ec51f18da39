"""How far do the bfloat16 recordings lie from float32? Asks one domain's zero-shot pairs again.

python -m benchmarks.precision
"""

from howhard.agreement.elicitation import decode_replies, design, elicit_all, requests_for
from howhard.agreement.estimates import score_items
from howhard.agreement.sampling import planned_sample
from howhard.study.bank import calibrated_bank
from howhard.study.settings import load_study

study = load_study("example")
sample = planned_sample(study, calibrated_bank(study))
questions = design(sample, study.seed).query("domain == 'addition' and format == 'pairwise' and shots == 'zero-shot'")
(recorded,) = study.choose_judges("smollm2-1.7b")
(exact,) = study.choose_judges("local", {"model": recorded.model})
judgements = decode_replies(elicit_all([recorded, exact], questions, requests_for(questions, sample, study)))

soft = judgements.pivot(index=["first", "second"], columns="judge", values="soft")
print("Gap in a pair's soft value:", soft.diff(axis=1).iloc[:, 1].abs().agg(["count", "mean", "max"]).to_dict())
scores = score_items(judgements).query("decision == 'soft'").pivot(index="item_id", columns="judge", values="score")
print("Spearman between the item scores:", scores.corr("spearman").iloc[0, 1])
