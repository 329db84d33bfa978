"""The cells of a column that says which nodes were set in each row."""

import re
from collections.abc import Collection

_NO_EXPERIMENT = {"", "-", "none", "observational"}


def nodes_set(label: str, nodes: Collection[str]) -> list[str]:
    """The names in a cell such as "b" or "b+d". They need not be among `nodes`."""
    names = [label] if label in nodes else re.split(r"\s*[,;+]\s*", label)
    return [name for name in names if name in nodes or name.lower() not in _NO_EXPERIMENT]
