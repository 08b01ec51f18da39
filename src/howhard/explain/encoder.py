"""A Hugging Face sentence encoder in this process (the `local` extra)."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers

BATCH = 32


def encode(texts: Sequence[str], name: str) -> np.ndarray:
    """The mean of each text's token vectors. Texts are cut at the model's limit."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name).eval()
    order, means = np.argsort([len(text) for text in texts]), []  # alike in length, so little is padding
    for start in range(0, len(texts), BATCH):
        batch = [texts[i] for i in order[start : start + BATCH]]
        tokens = tokenizer(batch, padding=True, truncation=True, max_length=512, return_tensors="pt")
        with torch.inference_mode():
            mask = tokens["attention_mask"].unsqueeze(-1)
            means.append(((model(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)).float().numpy())
    return np.vstack(means)[np.argsort(order)]
