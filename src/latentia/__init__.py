"""From a table to a causal graph and an effect, without assuming that everything was measured."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from latentia.runtime import results as _results

__version__ = "0.1.0"

# Names load on first use, so that `latentia --help` does not wait for pandas and Numba.
_HOMES = {
    "InputError": "runtime.errors",
    "progress": "runtime.progress",
    "Graph": "graph.graph",
    "Knowledge": "graph.knowledge",
    "adjustment_sets": "graph.adjustment",
    "Covariance": "data.covariance",
    "read_table": "data.intake",
    "stream_covariance": "data.streaming",
    "Oracle": "evidence.oracle",
    "check": "evidence.checking",
    "Model": "models.model",
    "fit": "models.fitting",
    "simulate": "models.simulation",
    "compare": "models.comparison",
    "discover": "discovery.discover",
    "rounds": "discovery.discover",
    "Discovery": "discovery.result",
    "causal_bounds": "credal.causal",
    "CredalNetwork": "credal.network",
    "write_graph": "formats.graphs",
    "find_latents": "latent.find",
    "read_credal": "credal.reading",
    "understudy": "neural.understudy",
    "effect": "effects.effect",
    "read_graph": "formats.graphs",
    "read_knowledge": "formats.knowledge",
    "read_model": "formats.models",
    "plot": "display.plot",
    "report": "display.report",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    pass


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'latentia' has no attribute {name!r}")
    value = getattr(import_module(f"latentia.{_HOMES[name]}"), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted(__all__)


def _notebook_view(result: _results.Result) -> str | None:
    from latentia.display.report import notebook_view

    return notebook_view(result)


_results.Result.notebook_view = staticmethod(_notebook_view)
