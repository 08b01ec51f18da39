"""Fine-tune roberta-base to predict difficulty, and record its predictions (needs the `local` extra).

    python benchmarks/roberta.py gsm8k --seeds 5 --out data/recordings/roberta/gsm8k.csv

It trains on the generation and verification sets less the blend items, and predicts those and the test set.
To fit a laptop, the lower layers are frozen and their output is computed once; `--layers 12` trains all.
Each finished seed is saved, and the same command goes on from there.
"""

import argparse
import copy
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers

from howhard.explain.features import split_name
from howhard.explain.items import planned_items
from howhard.explain.judge_predictors import scored_items
from howhard.files.writer import write_csv
from howhard.judges.items import item_texts
from howhard.study.settings import load_study

MODEL = "FacebookAI/roberta-base"
BATCH, MOST_TOKENS = 16, 320
RATE, HEAD_RATE, WARM_UP = 1e-4, 1e-3, 0.1


def batches(lengths: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Items of about one length together, so that little is padding, in a random order."""
    order = np.argsort(lengths * rng.uniform(0.85, 1.15, len(lengths)))
    parts = np.array_split(order, -(-len(order) // BATCH))
    return [parts[i] for i in rng.permutation(len(parts))]


@torch.no_grad()
def lower_states(model: torch.nn.Module, texts: list[str]) -> list[torch.Tensor]:
    """Each text's token vectors after the frozen layers."""
    tokenizer, states = transformers.AutoTokenizer.from_pretrained(MODEL), {}
    for rows in batches(np.array([len(text) for text in texts]), np.random.default_rng(0)):
        tokens = tokenizer(
            [texts[i] for i in rows], padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        )
        with torch.autocast("cpu", torch.bfloat16):
            hidden = model(**tokens).last_hidden_state
        for row, own, mask in zip(rows, hidden, tokens["attention_mask"], strict=True):
            states[row] = own[mask.bool()].to(torch.bfloat16)
    return [states[row] for row in range(len(texts))]


class Regressor(torch.nn.Module):
    """The upper layers, the mean over tokens, and a linear head."""

    def __init__(self, layers: torch.nn.ModuleList, width: int) -> None:
        super().__init__()
        self.layers, self.head = copy.deepcopy(layers), torch.nn.Linear(width, 1)

    def forward(self, states: list[torch.Tensor]) -> torch.Tensor:
        hidden = torch.nn.utils.rnn.pad_sequence(states, batch_first=True).float()
        real = torch.arange(hidden.shape[1]) < torch.tensor([len(own) for own in states])[:, None]
        with torch.autocast("cpu", torch.bfloat16):
            for layer in self.layers:
                hidden = layer(hidden, attention_mask=real[:, None, None, :])
        return self.head((hidden.float() * real[..., None]).sum(1) / real.sum(1, keepdim=True))[:, 0]


def train(model: Regressor, states: list[torch.Tensor], target: torch.Tensor, epochs: int, seed: int) -> None:
    rng, lengths = np.random.default_rng(seed), np.array([len(own) for own in states])
    steps = [rows for _ in range(epochs) for rows in batches(lengths, rng)]
    groups = [{"params": model.layers.parameters()}, {"params": model.head.parameters(), "lr": HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, RATE, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, int(WARM_UP * len(steps)), len(steps))
    model.train()
    for rows in steps:
        torch.nn.functional.mse_loss(model([states[i] for i in rows]), target[rows]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.eval()


def main(study: str, out: Path, seeds: int, layers: int, epochs: int) -> None:
    loaded = load_study(study)
    items = planned_items(loaded)
    scored = scored_items(loaded, items)
    training = items.drop(scored.index)
    table = pd.read_csv(out, dtype={"item_id": str, "split": str}) if out.exists() else pd.DataFrame()
    table = table[table.split == split_name(scored)] if len(table) else table
    if not (due := sorted(set(range(seeds)) - set(table.get("seed", [])))):
        return

    transformers.logging.set_verbosity_error()
    # Dropout inside attention would force the slow kernel on a CPU.
    base = transformers.AutoModel.from_pretrained(MODEL, add_pooling_layer=False, attention_probs_dropout_prob=0.0)
    upper, base.encoder.layer = base.encoder.layer[-layers:], base.encoder.layer[:-layers]
    seen, unseen = (lower_states(base.eval(), item_texts(own).tolist()) for own in (training, scored))
    mean, sd = training.shown.mean(), training.shown.std()
    target = torch.tensor(((training.shown - mean) / sd).to_numpy(), dtype=torch.float32)
    for seed in due:
        start = time.perf_counter()
        torch.manual_seed(seed)
        model = Regressor(upper, base.config.hidden_size)
        train(model, seen, target, epochs, seed)
        with torch.no_grad():
            standard = torch.cat([model(unseen[i : i + BATCH]) for i in range(0, len(unseen), BATCH)])
        prediction = (mean + sd * standard.double().numpy()).round(3)
        own = scored[["item_id"]].assign(seed=seed, prediction=prediction, split=split_name(scored))
        table = pd.concat([table, own])
        write_csv(table, out)
        print(f"{study}, seed {seed}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--layers", type=int, default=4, choices=range(1, 13), help="top layers to train")
    parser.add_argument("--epochs", type=int, default=3)
    main(**vars(parser.parse_args()))
