"""Exact bounds in linear time where no loop joins a question's atoms and their ancestors.

This is the 2U algorithm (Fagiuoli and Zaffalon 1998), for a network of tables alone. Up to scale,
a message about an atom is one number, its log odds. Messages from different branches vary
freely, so only the least and the greatest of each can matter.
"""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from latentia.credal.semantics.chain_graph import reachable
from latentia.credal.semantics.credal_set import Conditional, CredalSet, Extreme, ExtremePoint
from latentia.optimize.program import Deadline


class _End(NamedTuple):
    """One end of a message, with the ends and the table that give it."""

    log_odds: float
    sources: tuple["_End", ...] = ()
    table: tuple[str, Conditional] | None = None


class _Message(NamedTuple):
    """`ends` is empty if the evidence behind the message is impossible. `tables` has a bit for
    each table behind it."""

    ends: tuple[_End, ...]
    tables: int


class _Link(NamedTuple):
    """The way between an atom and the table of `owner`: its own, a child's, or nobody's."""

    atom: str
    owner: str | None
    from_table: bool


class Polytree:
    """The messages under one set of observed atoms, each computed once."""

    def __init__(self, beliefs: CredalSet, observed: Mapping[str, bool]) -> None:
        self._beliefs, self._observed = beliefs, observed
        self._informed = reachable(beliefs.structure.boundary, observed)
        self._bits = {atom: 1 << at for at, atom in enumerate(beliefs.structure.nodes)}
        # None marks a message that lies on or behind a loop.
        self._messages: dict[_Link, _Message | None] = {}

    def minima(self, atom: str, witnesses: bool, deadline: Deadline) -> list[Extreme] | None:
        """The least probability of the atom and of its negation; None if this does not apply."""
        ends: tuple[_End, ...] = ()
        # Evidence with no link to the atom must be possible too.
        for name in [*self._observed, atom]:
            if (message := self._message(_Link(name, None, False), deadline)) is None:
                return None
            if not (ends := message.ends):
                return [Extreme(math.inf)] * 2
        least = float(expit(ends[0].log_odds)), float(expit(-ends[1].log_odds))
        found = zip(least, ends, strict=True)
        return [Extreme(p, p, _witness(end) if witnesses else None) for p, end in found]

    def _inputs(self, link: _Link) -> list[_Link]:
        structure = self._beliefs.structure
        if link.from_table and link.owner is not None:
            family = [*sorted(structure.boundary[link.owner]), link.owner]
            return [_Link(atom, link.owner, False) for atom in family if atom != link.atom]
        children = [child for child in structure.onward[link.atom] if child in self._informed]
        owners = [link.atom, *sorted(children)]
        return [_Link(link.atom, owner, True) for owner in owners if owner != link.owner]

    def _message(self, wanted: _Link, deadline: Deadline) -> _Message | None:
        stack, entered = [wanted], set()
        while stack and wanted not in self._messages:
            if not deadline.left:
                return None
            link = stack.pop()
            if link in self._messages:
                continue
            inputs = self._inputs(link)
            if link in entered:
                self._messages[link] = self._combined(link, [*map(self._messages.get, inputs)])
            else:
                entered.add(link)
                stack += [link, *inputs]
        return self._messages[wanted]

    def _combined(self, link: _Link, inputs: list[_Message | None]) -> _Message | None:
        owner = link.owner if link.from_table else None
        if owner is not None and owner not in self._beliefs.tables:
            return None
        tables, sources = 0 if owner is None else self._bits[owner], []
        for message in inputs:
            if message is None or message.tables & tables:
                return None
            tables |= message.tables
            sources.append(message.ends)
        if not all(sources):
            return _Message((), tables)
        if owner is None:
            return _Message(self._at_atom(link.atom, sources), tables)
        return _Message(self._through_table(owner, link.atom, sources), tables)

    def _at_atom(self, atom: str, sources: list[tuple[_End, ...]]) -> tuple[_End, ...]:
        seen = {None: 0.0, True: math.inf, False: -math.inf}[self._observed.get(atom)]
        ends: tuple[_End, ...] = (_End(seen),) * 2
        for source in sources:
            sums = (_End(a.log_odds + b.log_odds, (a, b)) for a, b in product(ends, source))
            possible = sorted((e for e in sums if not math.isnan(e.log_odds)), key=lambda e: e[0])
            ends = (possible[0], possible[-1]) if possible else ()
        return ends

    def _through_table(
        self, owner: str, target: str, sources: list[tuple[_End, ...]]
    ) -> tuple[_End, ...]:
        parents, lower, upper = self._beliefs.tables[owner]
        axis, sides = (*parents, owner).index(target), np.stack([lower, upper])
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.moveaxis(np.log(np.stack([1 - sides, sides], axis=-1)), axis + 1, 1)
            # Each step trades an atom's axis of truth values for a last axis of its two ends.
            for ends in sources:
                odds = np.array([end.log_odds for end in ends])
                false, true = -np.logaddexp(0, odds), -np.logaddexp(0, -odds)
                logs = np.logaddexp(
                    logs[:, :, 0, ..., None] + false, logs[:, :, 1, ..., None] + true
                )
            # The rows for a parent's two values are chosen apart; an atom's own two are one row.
            choices = [(0, 0), (1, 1)] + [(0, 1), (1, 0)] * (target != owner)
            odds = np.array([logs[if_true, 1] - logs[if_false, 0] for if_false, if_true in choices])
        possible = np.flatnonzero(~np.isnan(odds))
        if not len(possible):
            return ()

        def end(position: Any) -> _End:
            choice, *corner = np.unravel_index(possible[position], odds.shape)
            table, if_true = (sides[side] for side in choices[choice])
            if target != owner:
                table = np.stack([table.take(0, axis), if_true.take(1, axis)], axis)
            used = tuple(ends[side] for ends, side in zip(sources, corner, strict=True))
            return _End(float(odds[(choice, *corner)]), used, (owner, Conditional(parents, table)))

        return end(odds.flat[possible].argmin()), end(odds.flat[possible].argmax())


def _witness(end: _End) -> ExtremePoint:
    ends = [end]
    for known in ends:
        ends += known.sources
    return ExtremePoint(tables=dict(known.table for known in ends if known.table))
