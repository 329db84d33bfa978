"""The array types that every floor computes in."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Positions = NDArray[np.intp]
# A choice of a table's rows.
Rows = slice | Positions | Flags
