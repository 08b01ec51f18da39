"""`howhard forget`: setting a judge's stored replies aside, and bringing them back."""

from howhard.errors import InputError
from howhard.judges.config import JudgeSettings, choose_judges
from howhard.judges.store import MODEL, Store, open_store

# The rows of one judge, and of one model if that is given.
CHOSEN = f"judge = ?1 AND (?2 IS NULL OR {MODEL} = ?2)"


def _identity(store: Store, name: str | None, settings: JudgeSettings) -> str:
    """A name alone means the judge that a run last asked under it, however that run described the judge."""
    if name and not settings and (identity := store.noted(f"judge {name}")):
        return identity
    judges = choose_judges(name, settings)
    if len(judges) > 1:
        raise InputError("Forget one judge at a time.")
    return judges[0].id


def _set_aside(store: Store, identity: str, model: str | None, unusable: bool) -> str:
    only = "AND key IN unusable" if unusable else ""
    keys = {key for (key,) in store.sql(f"SELECT key FROM replies WHERE {CHOSEN} {only}", identity, model)}
    store.set_aside(keys)
    return f"{len(keys):,} replies are set aside, and will be asked again. --undo brings them back."


def _bring_back(store: Store, identity: str, model: str | None) -> str:
    """Restore the replies that were set aside last. Those that have taken their place go to the back of the line."""
    with store.all_or_nothing():
        ((turn,),) = store.sql(f"SELECT max(turn) FROM set_aside WHERE {CHOSEN}", identity, model)
        rows = f"FROM set_aside WHERE {CHOSEN} AND turn = ?3"
        keys = {key for (key,) in store.sql(f"SELECT key {rows}", identity, model, turn)}
        store.move_aside(keys, store.sql("SELECT min(turn) - 1 FROM set_aside")[0][0])
        store.sql(f"INSERT INTO replies SELECT key, scored, judge, reply {rows}", identity, model, turn)
        store.sql(f"DELETE {rows}", identity, model, turn)
    return f"{len(keys):,} replies are back."


def _give_up_batches(store: Store, identity: str) -> str:
    files = store.sql("SELECT file FROM batches WHERE judge = ?", identity)
    store.sql("DELETE FROM batches WHERE judge = ?", identity)
    return f"no run waits for its {len(files):,} batches now. `howhard import` still takes their result files."


def forget(
    name: str | None,
    settings: JudgeSettings,
    model: str | None = None,
    unusable: bool = False,
    undo: bool = False,
    batches: bool = False,
) -> str:
    """Set a judge's replies aside: all, those of one `model`, or the `unusable` ones. Returns what to tell the user."""
    if unusable + undo + batches > 1:
        raise InputError("Give only one of --unusable, --undo and --batches.")
    with open_store() as store:
        identity = _identity(store, name, settings)
        if batches:
            done = _give_up_batches(store, identity)
        elif undo:
            done = _bring_back(store, identity, model)
        else:
            done = _set_aside(store, identity, model, unusable)
    return f"{identity.removesuffix(' {}')}: {done}"
