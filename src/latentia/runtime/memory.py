"""Refusing at once what could only end in a MemoryError."""

import numpy as np

from latentia.runtime.errors import LimitError


def require_memory(size: float, work: str, way_on: str) -> None:
    """Refuse `work` unless this process may take `size` more bytes."""
    try:
        # Pages that are never touched cost nothing, yet count against every limit.
        np.empty(int(size), np.uint8)
    except (MemoryError, ValueError):
        raise LimitError(
            f"{work} needs about {size / 2**30:,.1f} GB, more than is free here. {way_on}"
        ) from None
