"""Parents as the terms of a regression: a constant, standard units and indicators."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from latentia.models.kernels.base import Columns, Family
from latentia.models.kernels.variable import Variable
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import WIDTH, figure, listed
from latentia.stats.levels import indicators

MAX_COEFFICIENTS = 4000
# Smaller eigenvalues of a matrix of products, relative to the largest, count as zero.
SINGULAR = 1e-11

# For each parent, the positions of the states that no row had.
Absent = tuple[tuple[int, ...], ...]


def owners(parents: Sequence[Variable]) -> NDArray[np.intp]:
    """For each term, the position of its parent; -1 for the constant, which comes first."""
    widths = [len(parent.states) - 1 if parent.discrete else 1 for parent in parents]
    return np.arange(-1, len(parents)).repeat([1, *widths])


def numeric_terms(parents: Sequence[Variable]) -> list[int]:
    """The positions of the continuous parents' terms."""
    return [t for t, at in enumerate(owners(parents)) if at >= 0 and parents[at].continuous]


def terms(parents: Sequence[Variable], columns: Columns, rows: int) -> Floats:
    """A row of terms for each row. A discrete parent's first state has no indicator."""
    blocks: list[NDArray[np.generic]] = [np.ones((1, rows))]
    for parent, column in zip(parents, columns, strict=True):
        if parent.discrete:
            blocks.append(indicators(column, range(1, len(parent.states))))
        else:
            blocks.append(parent.standard(column)[None])
    return np.concatenate(blocks, dtype=np.float64).T


def check_size(family: Family, coefficients: int) -> None:
    if coefficients > MAX_COEFFICIENTS:
        raise LimitError(
            f"The regression of {family.node.name!r} would have {coefficients:,} coefficients, "
            f"past the limit of {MAX_COEFFICIENTS:,}. Give it fewer parents, or merge states."
        )


def check_distinct(family: Family) -> None:
    """Refuse parents whose separate effects no number of such rows could tell apart."""
    node, rows, owner = family.node.name, len(family.values), owners(family.parents)
    matrix = terms(family.parents, family.parent_values, rows)
    used = np.count_nonzero(matrix, axis=0) > 0
    for at, (parent, column) in enumerate(zip(family.parents, family.parent_values, strict=True)):
        if parent.continuous:
            used[owner == at] = True
        elif column.all():  # The first state is absent, so another one takes its place.
            used[np.flatnonzero(used & (owner == at))[0]] = False
    if max(rows, family.row_weights().sum()) <= used.sum():
        raise InputError(
            f"The regression of {node!r} needs at least {used.sum() + 1} rows, but has {rows}. "
            "Add rows, or give it fewer parents."
        )
    sizes, directions = np.linalg.eigh(matrix[:, used].T @ matrix[:, used])
    if sizes[0] <= SINGULAR * sizes[-1]:
        involved = sorted(set(owner[used][abs(directions[:, 0]) > 1e-4]) - {-1})
        names = listed(repr(family.parents[at].name) for at in involved)
        cause = "is constant" if len(involved) == 1 else "are collinear: one follows from the rest"
        raise InputError(
            f"Among the parents of {node!r}, {names} {cause}. These rows cannot tell what each "
            "parent does. Remove an edge, or add rows in which they vary separately."
        )


def absent_states(family: Family) -> Absent:
    return tuple(
        tuple(np.flatnonzero(np.bincount(column, family.weights, len(p.states)) <= 0).tolist())
        if p.discrete
        else ()
        for p, column in zip(family.parents, family.parent_values, strict=True)
    )


def holds_absent(absent: Absent, columns: Columns, rows: int) -> NDArray[np.bool_]:
    found = np.zeros(rows, bool)
    for states, column in zip(absent, columns, strict=False):
        if states:
            found |= np.isin(column, states)
    return found


def natural_terms(parents: Sequence[Variable], coefficients: Floats) -> dict[str, float]:
    """Coefficients of `terms` in the parents' own units, by label; "" is the constant."""
    labelled = {"": float(coefficients[0])}
    rest = iter(coefficients[1:].tolist())
    for parent in parents:
        labelled |= {f"[{parent.name} = {state}]": next(rest) for state in parent.states[1:]}
        if parent.continuous:
            labelled[parent.name] = slope = next(rest) / parent.scale
            labelled[""] -= slope * parent.centre
    return labelled


def written(labelled: dict[str, float]) -> str:
    """Labelled coefficients as a sum."""
    text = figure(labelled[""], 4)
    for label, value in labelled.items():
        if label:
            text += f" {'-' if value < 0 else '+'} {figure(abs(value), 4)} * {label}"
    return text


def in_lines(equation: str) -> str:
    """A long equation in lines of about a terminal's width, broken between terms."""
    first, *pieces = re.split(r"(?= [-+] )", equation)
    lines = [first]
    for piece in pieces:
        if len(lines[-1]) + len(piece) > WIDTH:
            lines.append("   ")
        lines[-1] += piece
    return "\n".join(lines)


def square_root(covariance: Floats) -> Floats:
    """R with R R' = covariance, for one matrix or a stack. It turns normal draws into errors."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray((axes * np.sqrt(variances.clip(0))[..., None, :]) @ axes.mT)
