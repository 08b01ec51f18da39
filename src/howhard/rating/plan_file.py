"""The calls that one judge was asked about a bank, kept so that a later run starts from them."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from howhard.errors import InputError
from howhard.plans import hashed, read_plan, write_plan
from howhard.rating.calls import Call
from howhard.rating.rounds import Bank


class PlanFile:
    """Other `settings` have another file, so no plan is ever applied to the wrong judge or format."""

    def __init__(self, settings: dict, folder: Path | None, shipped: Path | None, replan: bool) -> None:
        """Until `folder` has this plan, one in `shipped` is the start. Without a folder nothing is saved."""
        name = f"{'-'.join(settings['kinds'])}-{hashed(settings):015x}.json"
        self.settings, self.path = settings, folder and folder / name
        found = [place / name for place in (folder, shipped) if place and (place / name).is_file()]
        self.source = found[0] if found and not replan else None
        self.calls: list[Call] = []
        if self.source:
            rows = read_plan(self.source)[1]
            if tuple(rows.columns) != Call._fields:
                raise InputError(f"{self.source} is not a plan of calls. Restore it, or pass --replan.")
            self.calls = [Call(domain, kind, tuple(ids), draw) for domain, kind, ids, draw in rows.to_numpy()]

    def about(self, bank: Bank) -> list[Call]:
        """The calls whose items are all in the bank. The others stay in the file."""
        ids = {domain: set(own) for domain, own in bank.items()}
        return [call for call in self.calls if ids.get(call.domain, set()).issuperset(call.items)]

    def add(self, calls: Sequence[Call]) -> None:
        self.calls += calls
        if self.path:
            write_plan(self.path, self.settings, pd.DataFrame(self.calls, columns=Call._fields))
