"""The result of a search."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from latentia.discovery.results import summary
from latentia.discovery.results.provenance import EdgeEvidence, Provenance, Separator
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.runtime.errors import InputError
from latentia.runtime.executor import Workers
from latentia.runtime.files import PathLike, keep_finished_work, write_text
from latentia.runtime.names import Name
from latentia.runtime.results import Result

FORMAT = "latentia-discovery"
VERSION = 1


@dataclass(frozen=True)
class Dispute:
    """An edge (two nodes) or a triple whose marks the evidence does not settle."""

    nodes: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Stability:
    """The share of resamples with each glyph between a and b, read from a; "none" is no edge."""

    a: str
    b: str
    shares: Mapping[str, float]

    @property
    def present(self) -> float:
        return 1 - self.shares.get("none", 0.0)


@dataclass(frozen=True, repr=False)
class Discovery(Result):
    """A learned graph, with the evidence for it and the limits on what it claims.

    `order` is the largest size of conditioning set that was finished. If the search is not
    `complete`, `stopped` names the cause: "max_order", "max_tests", "time_limit" or "interrupt".
    `order_graph` is the order search's own graph, which assumes no hidden causes.
    """

    graph: Graph
    method: str
    test: str | None
    alpha: float
    rows: int | None
    tests_run: int
    order: int
    complete: bool
    stopped: str | None
    guarantee: str
    targets: tuple[str, ...]
    knowledge: Knowledge | None
    order_graph: Graph | None
    disputed: tuple[Dispute, ...]
    overruled: tuple[str, ...]
    untested: tuple[tuple[str, str], ...]
    not_examined: Mapping[str, str]
    types: Mapping[str, str]
    left_out: Mapping[str, str]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    call: str
    _provenance: Provenance = field(compare=False)
    resamples: int = 0
    stability: tuple[Stability, ...] = ()
    _resume: Callable[..., "Discovery"] | None = field(default=None, compare=False)

    @property
    def evidence(self) -> tuple[EdgeEvidence, ...]:
        """The reasons and the p-value of each edge, in the order of `graph.edges`."""
        return self._provenance.edges

    def separator(self, a: Name, b: Name) -> Separator | None:
        """The set that removed the edge between two columns; None if they are adjacent."""
        self.graph.indices([a, b])
        return self._provenance.separator(str(a), str(b))

    def explain(self, a: Name, b: Name) -> str:
        """Why the edge between two columns is missing, or why it has its marks."""
        return summary.explanation(self, str(a), str(b))

    def resume(
        self,
        *,
        max_order: int | None = None,
        max_tests: float | None = None,
        time_limit: float | None = None,
        workers: Workers = None,
    ) -> "Discovery":
        """Go on with an unfinished ICD search under a fresh budget. This result stays as it is."""
        if self.complete:
            return self
        if self._resume is None:
            raise InputError(
                "Only an ICD search can be resumed, and not from a saved file. "
                "Run the search again with a larger budget."
            )
        return self._resume(max_order, max_tests, time_limit, workers)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            **super().to_dict(),
            **self._provenance.to_dict(),
        }

    def save(self, path: PathLike) -> None:
        """Write `to_dict()` as JSON, which `load` and `lt.read_graph` read."""
        keep_finished_work(self, path)
        write_text(path, json.dumps(self.to_dict(), indent=1, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: PathLike) -> "Discovery":
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] != FORMAT:
                raise ValueError(f"its format is {stored['format']!r}")
            if stored["version"] > VERSION:
                raise ValueError("a newer version of Latentia wrote it, so upgrade")
            return cls._from_dict(stored)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path} cannot be read as a saved search: {cause}.") from error

    @classmethod
    def _from_dict(cls, stored: dict[str, Any]) -> "Discovery":
        values = {f.name: stored[f.name] for f in fields(cls) if not f.name.startswith("_")}
        values |= {
            "graph": Graph.from_dict(stored["graph"]),
            "order_graph": stored["order_graph"] and Graph.from_dict(stored["order_graph"]),
            "knowledge": stored["knowledge"] and Knowledge(**stored["knowledge"]),
            "disputed": [Dispute(tuple(d["nodes"]), d["reason"]) for d in stored["disputed"]],
            "untested": [tuple(pair) for pair in stored["untested"]],
            "stability": [Stability(**shares) for shares in stored["stability"]],
        }
        frozen: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in values.items()
        }
        return cls(**frozen, _provenance=Provenance.from_dict(stored))

    def __str__(self) -> str:
        return summary.summary(self)
