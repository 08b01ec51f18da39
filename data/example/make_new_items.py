"""new_items.csv: word problems that no other notebook judges, twenty of them with a known difficulty.

The multiple-choice items of choice_items.csv follow them.
"""

from pathlib import Path

import pandas as pd

from howhard.agreement.sampling import planned_sample
from howhard.files.plans import hashed
from howhard.files.writer import write_csv
from howhard.study.bank import calibrated_bank
from howhard.study.settings import load_study

study = load_study("example")
bank = calibrated_bank(study)
unused = bank[(bank.domain == "text_problems") & ~bank.item_id.isin(planned_sample(study, bank).item_id)]
items = unused.sort_values("item_id", key=lambda ids: ids.map(hashed), ignore_index=True)[:60]
items = items[["item_id", "text"]].join(items[["difficulty", "se"]][:20].round(2))
choices = pd.read_csv(Path(__file__).with_name("choice_items.csv"), dtype=str)
write_csv(pd.concat([items.sort_values("item_id"), choices]), Path(__file__).with_name("new_items.csv"))
