"""Many dialogues in one pass through a model, with what they share computed once.

Their tokens form a tree, in which each token sees only its ancestors. The new tokens of all dialogues go through
the model as one sequence. Each token has a slot for its keys and values, which is reused when no dialogue needs it.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np
import torch
import transformers

SLOTS = 6144  # tokens held at once, unless the dialogues need more
STRANGERS = 256  # tokens of other dialogues that one attention call may take in, only to mask them out
ATTENTION = "howhard_tree"

Path = list[int]  # the slots of a token's ancestors, and then its own


def _groups(paths: list[Path]) -> Iterator[list[Path]]:
    """Runs of neighbouring tokens whose ancestors are mostly the same."""
    group: list[Path] = []
    seen: set[int] = set()
    for path in paths:
        ends_a_run = group and path[:-1] != group[-1]
        if ends_a_run and len(seen.difference(path)) > STRANGERS:
            yield group
            group, seen = [], set()
        seen.update(path if ends_a_run or not group else path[-1:])
        group.append(path)
    yield group


class Tree:
    """Tokens whose keys and values are held, and new ones that wait for the next pass."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.tensor = partial(torch.as_tensor, device=model.device)
        self.used: set[int] = set()
        self.new_tokens: list[int] = []
        self.new_paths: list[Path] = []
        self.held: dict[tuple[int, str], Any] = {}  # each layer's keys and values, by slot
        self.new_slots: Any = None
        self.views: list[tuple[Any, Any]] = []  # for each group of new tokens: the slots it sees, and who sees which

    def add(self, path: Path, tokens: list[int]) -> Path:
        """Continue a path with these tokens."""
        free = list(islice((slot for slot in count() if slot not in self.used), len(tokens)))
        self.used.update(free)
        for token, slot in zip(tokens, free, strict=True):
            path = [*path, slot]
            self.new_tokens.append(token)
            self.new_paths.append(path)
        return path

    def keep_only(self, paths: Iterable[Path]) -> None:
        self.used = {slot for path in paths for slot in path}

    def _view(self, group: list[Path]) -> tuple[Any, Any]:
        sees = np.zeros((len(group), max(self.used) + 1), dtype=bool)
        for row, path in enumerate(group):
            sees[row, path] = True
        slots = np.flatnonzero(sees.any(axis=0))
        return self.tensor(slots), self.tensor(sees[:, slots])

    def next_logits(self, leaves: list[Path]) -> Any:
        """Pass the new tokens through the model. Returns the logits of the token after each of `leaves`."""
        rows = {path[-1]: row for row, path in enumerate(self.new_paths)}
        self.new_slots, self.views = self.tensor(list(rows)), [self._view(group) for group in _groups(self.new_paths)]
        logits = self.model(
            input_ids=self.tensor([self.new_tokens]),
            position_ids=self.tensor([[len(path) - 1 for path in self.new_paths]]),
            logits_to_keep=self.tensor([rows[path[-1]] for path in leaves]),
            use_cache=False,
            tree=self,
        ).logits[0]
        self.new_tokens, self.new_paths = [], []
        return logits

    def hold(self, name: tuple[int, str], states: Any) -> Any:
        """Put the new tokens' keys or values in their slots, and return those of all slots."""
        states, needed = states[0].transpose(0, 1), int(self.new_slots.max()) + 1
        held = self.held.get(name, states[:0])
        if len(held) < needed:
            self.held[name] = states.new_empty(needed + SLOTS, *states.shape[1:])  # takes memory only when written
            self.held[name][: len(held)] = held
        return self.held[name].index_copy_(0, self.new_slots, states)


def _attend(
    module: Any, query: Any, key: Any, value: Any, _: Any, tree: Tree, scaling: float | None = None, **options: Any
) -> tuple[Any, None]:
    """One layer's attention, as transformers calls it: each new token looks at its ancestors in the tree."""
    keys, values = tree.hold((module.layer_idx, "keys"), key), tree.hold((module.layer_idx, "values"), value)
    outputs = []
    for queries, (slots, sees) in zip(query.split([len(sees) for _, sees in tree.views], 2), tree.views, strict=True):
        seen_keys, seen_values = (held.index_select(0, slots).transpose(0, 1)[None] for held in (keys, values))
        # Heads that share their keys go in as further rows of one head, which is twice as fast as repeating the keys.
        stacked = queries.reshape(1, key.shape[1], -1, key.shape[3])
        mask = sees.repeat(query.shape[1] // key.shape[1], 1)
        output = torch.nn.functional.scaled_dot_product_attention(stacked, seen_keys, seen_values, mask, scale=scaling)
        outputs.append(output.reshape(*queries.shape[:3], -1))
    return torch.cat(outputs, 2).transpose(1, 2), None


transformers.AttentionInterface.register(ATTENTION, _attend)
