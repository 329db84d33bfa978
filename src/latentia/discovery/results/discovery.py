"""The result of a search."""

from collections.abc import Callable
from dataclasses import dataclass, field

from latentia.discovery.results import summary
from latentia.discovery.results.next_experiment import NextExperiments, next_experiments
from latentia.discovery.results.provenance import Provenance
from latentia.discovery.results.record import DiscoveryRecord
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.runtime.decoding import read_text
from latentia.runtime.documents import Format, built, read_document, write_document
from latentia.runtime.errors import InputError
from latentia.runtime.executor import Workers
from latentia.runtime.files import PathLike, keep_finished_work
from latentia.runtime.names import Name
from latentia.runtime.results import Document, plain

FORMAT = Format("latentia-discovery", "a saved search")


@dataclass(frozen=True, repr=False)
class Discovery(DiscoveryRecord):
    """A learned graph, with the evidence for it and the limits on what it claims.

    `order` is the largest size of conditioning set that was finished. If the search is not
    `complete`, `stopped` names the cause: "max_order", "max_tests", "time_limit" or "interrupt".
    `order_graph` is the order search's own graph, which assumes no hidden causes.

    The default search also gives `confidences`, in the order of `graph.edges`; its `trust` that the
    table's independences mean what they seem to; and what `would_settle` open links.
    """

    _resume: Callable[..., "Discovery"] | None = field(default=None, compare=False)

    def explain(self, a: Name, b: Name) -> str:
        """Why the edge between two columns is missing, or why it has its marks."""
        return summary.explanation(self, str(a), str(b))

    def next_experiments(self) -> NextExperiments:
        """The columns, ranked by how many open marks an experiment that sets each would settle."""
        if self.lags:
            raise InputError("Experiments are ranked for a search without lags. Leave lags out.")
        return next_experiments(self.graph)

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

    def to_dict(self) -> Document:
        return {
            **FORMAT.heading,
            **super().to_dict(),
            "leanings": plain(self.leanings),
            **self._provenance.to_dict(),
        }

    def save(self, path: PathLike) -> None:
        """Write `to_dict()` as JSON, which `load` and `lt.read_graph` read."""
        keep_finished_work(self, path)
        write_document(path, self.to_dict())

    @classmethod
    def load(cls, path: PathLike) -> "Discovery":
        """The search that `save` or `latentia discover --json` wrote."""
        with FORMAT.loading(read_document(read_text(path), path), path) as stored:
            return built(
                cls,
                stored,
                graph=Graph.from_dict(stored["graph"]),
                order_graph=stored["order_graph"] and Graph.from_dict(stored["order_graph"]),
                knowledge=stored["knowledge"] and Knowledge(**stored["knowledge"]),
                _provenance=built(Provenance, stored | {"edges": stored["evidence"]}),
            )

    def __str__(self) -> str:
        return summary.summary(self)
