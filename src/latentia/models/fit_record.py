"""What a fitted model remembers of its fitting, so that answers can say how sure they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from latentia.models.inference.problem import Kernels


@dataclass(frozen=True)
class EmRun:
    """How EM went."""

    # Of the best start. `converged` is False if it stopped at the limit of iterations, and None
    # for Monte Carlo EM, which runs for a set time.
    iterations: int
    converged: bool | None
    # Where each start ended, best first. Empty for Monte Carlo EM.
    log_likelihoods: tuple[float, ...] = ()
    # Estimates that involve a hidden node and ended at 0.
    boundary: tuple[str, ...] = ()


@dataclass(frozen=True)
class Record:
    """`rank` is how many of the free `parameters` such data can determine; None if not tested."""

    rows: int
    log_likelihood: float | None
    parameters: int | None
    rank: int | None
    # The nodes whose kernels came from the data. An intervention takes its node off this list.
    fitted: tuple[str, ...]
    em: EmRun | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    call: str = ""
    # For each node, how many rows have each state, or lie in each equal part of the range `seen`.
    histograms: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    # Columns outside the graph that helped to fill its empty cells.
    auxiliaries: tuple[str, ...] = ()
    # Other kernels for some nodes. `rivals` fit the data about as well as the model's own.
    # The two `probes` are a small step apart, in a direction that no such data could detect.
    # `resamples` carry the doubt about kernels that have no posterior of their own.
    rivals: tuple[Kernels, ...] = field(default=(), repr=False)
    probes: tuple[Kernels, ...] = field(default=(), repr=False)
    resamples: tuple[Kernels, ...] = field(default=(), repr=False)


ALTERNATIVES = ("rivals", "probes", "resamples")
