"""An item as a judge sees it."""

import pandas as pd

from howhard.judges.prompts import phrase


def item_texts(items: pd.DataFrame) -> pd.Series:
    """Each item as the judge sees it, by id: its text, and its reference answer if it has one."""
    answers = items["answer"].fillna("") if "answer" in items else [""] * len(items)
    texts = [
        phrase("with_reference", text=text, answer=answer) if answer else text
        for text, answer in zip(items.text, answers, strict=True)
    ]
    return pd.Series(texts, index=pd.Index(items.item_id, name="item_id"), dtype=str)
