"""Do a real llama-server and the in-process judge give the same soft values on the same prompts?

    micromamba create -p llama -c conda-forge llama.cpp
    python convert_hf_to_gguf.py MODEL_FOLDER --outtype f32 --outfile smollm2-135m.gguf   # from llama.cpp
    llama/bin/llama-server -m smollm2-135m.gguf --port 8080 --jinja -ctk f32 -ctv f32 &
    python -m benchmarks.llama_server

It also rewrites the raw replies that tests/judges/test_llama_replies.py decodes.
"""

import json
from pathlib import Path

import pandas as pd

from howhard.agreement.elicitation import decode_replies, design, elicit_all, requests_for
from howhard.agreement.sampling import planned_sample
from howhard.judges.config import choose_judges
from howhard.study.bank import calibrated_bank
from howhard.study.settings import load_study

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FIXTURE = Path(__file__).parents[1] / "tests" / "judges" / "llama_server_replies.json"

study = load_study("example")
sample = planned_sample(study, calibrated_bank(study)).query("domain in ('addition', 'division')")
sample = sample.groupby("domain").head(8)  # the two examples and six items
questions = design(sample, study.seed)
judges = choose_judges("llama-cpp,local", {"model": MODEL, "open_brackets": True})
replies = elicit_all(judges, questions, requests_for(questions, sample, study))
judgements = decode_replies(replies)
server, local = (judgements[judgements.judge == judge.name].reset_index(drop=True) for judge in judges)

# An unsure or a sure 1.0 is decoded another way than 0.d, and which was drawn is chance.
comparable = (server.method != "shortcut") & (local.method != "shortcut")
gap = (server.soft - local.soft).abs()[comparable]
print(gap.groupby(server.format).agg(["count", "mean", "max"]))

once = pd.concat(
    [replies[replies.judge == "llama-cpp"].drop_duplicates("question").reset_index(drop=True), gap], axis=1
)
kept = once[(server.calls == 1) & gap.notna()].groupby("format").head(2)
fixtures = [
    {"format": row.format, "in_process_soft": local.soft[row.Index], "reply": json.loads(row.reply) | {"model": MODEL}}
    for row in kept.itertuples()
]
FIXTURE.write_text("[\n" + ",\n".join(map(json.dumps, fixtures)) + "\n]\n")
