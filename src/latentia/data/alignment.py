"""Arguments that hold a value for each row, matched to the rows of the table."""

from typing import Any

from latentia.runtime.errors import InputError


def aligned(values: Any, data: object, option: str) -> Any:
    """A pandas Series or frame in the order of the table's index. Others go by position."""
    if not hasattr(values, "iloc"):
        return values
    import pandas as pd

    index = _index_of(data)
    index = pd.RangeIndex(len(values)) if index is None else index
    if values.index.equals(index):
        return values
    if _index_of(data) is None:
        cause = "the table has no index to match it to"
    elif not values.index.is_unique:
        cause = "it repeats a label"
    elif len(absent := index[~index.isin(values.index)]):
        cause = f"it lacks the table's row {absent.tolist()[0]!r}"
    else:
        return values.reindex(index)
    raise InputError(
        f"`{option}` is matched to the rows by its index, but {cause}. Make it a column of the "
        "table, or pass its .to_numpy() if it is in the table's order."
    )


def _index_of(data: Any) -> Any:
    if isinstance(data, dict) and any(hasattr(column, "iloc") for column in data.values()):
        import pandas as pd

        return pd.DataFrame({n: c for n, c in data.items() if hasattr(c, "iloc")}).index
    return data.index if hasattr(data, "iloc") and not hasattr(data, "dask") else None
