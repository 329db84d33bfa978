"""A covariance or correlation matrix with its row count, accepted in place of a table."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.runtime.errors import InputError, check_count, unknown_name
from latentia.runtime.names import Name, as_names


class Covariance:
    """Second moments of continuous columns: `Covariance(frame.corr(), rows=len(frame))`.

    `names` default to a frame's columns, or X1, X2, ... for an array.
    """

    def __init__(
        self,
        matrix: ArrayLike,
        rows: int,
        names: Iterable[Name] | None = None,
        *,
        notes: tuple[str, ...] = (),
    ) -> None:
        check_count("rows", rows)
        try:
            self.matrix: NDArray[np.float64] = np.array(matrix, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"A covariance matrix holds only numbers: {error}.") from error
        size = len(self.matrix) if self.matrix.ndim else 0
        if names is None:
            names = getattr(matrix, "columns", [f"X{i + 1}" for i in range(size)])
        self.names = as_names(names)
        self.rows = int(rows)
        self.notes = notes
        self._check()

    def _check(self) -> None:
        matrix, names = self.matrix, self.names
        if matrix.shape != (len(names), len(names)) or not names:
            raise InputError(
                f"A covariance matrix needs one row and one column for each of its {len(names)} "
                f"names, but its shape is {matrix.shape}."
            )
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise InputError(f"{times} columns are called {name!r}. Give each its own name.")
        for i in np.flatnonzero(~(matrix.diagonal() > 0))[:1]:
            raise InputError(f"Column {names[i]!r} is constant: it has no variance. Leave it out.")
        correlation = self.correlation()
        for i, j in np.argwhere(~(np.abs(correlation - correlation.T) < 1e-6))[:1]:
            raise InputError(
                f"The entries for {names[i]!r} and {names[j]!r} are missing or differ on the two "
                "sides of the diagonal. Give the whole, symmetric matrix."
            )
        if np.linalg.eigvalsh(correlation)[0] < -1e-6:
            raise InputError(
                "No data can have this covariance matrix: it is not positive semi-definite. "
                "Check it for slips, and compute all its entries from the same rows."
            )

    def index(self, name: Name) -> int:
        if str(name) not in self.names:
            raise unknown_name("column", name, self.names)
        return self.names.index(str(name))

    def select(self, names: Iterable[Name]) -> "Covariance":
        """These columns, in this order."""
        chosen = as_names(names)
        at = [self.index(name) for name in chosen]
        return Covariance(self.matrix[np.ix_(at, at)], self.rows, chosen, notes=self.notes)

    def correlation(self) -> NDArray[np.float64]:
        spread = np.sqrt(self.matrix.diagonal())
        return self.matrix / np.outer(spread, spread)

    def __repr__(self) -> str:
        return f"Covariance of {len(self.names)} columns over {self.rows:,} rows"
