"""The parts of a report that the browser lays out: the graph's frame, and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, isfinite, log10
from typing import TYPE_CHECKING, Any

from latentia.display.drawing import lay_out
from latentia.display.export import PaperTable
from latentia.display.legend import Legend, legend_of
from latentia.display.plot import readable
from latentia.display.result_scenes import has_scene, scene_of
from latentia.runtime.wording import counted, figure

if TYPE_CHECKING:
    from latentia.effects.record import Contrast
    from latentia.effects.result import Effect
    from latentia.latent.result import HiddenCauses
    from latentia.models.attribution.results import Apportioned


@dataclass(frozen=True)
class GraphFigure:
    """A drawn graph, `width` points wide, whose legend the page sets as text."""

    svg: str
    width: float
    summary: str
    legend: Legend
    captions: tuple[str, ...]


@dataclass(frozen=True)
class Span:
    """One row of an interval chart. A `muted` one is there for comparison, and is no effect."""

    label: str
    estimate: float | None
    interval: tuple[float, float]
    muted: bool = False

    @property
    def text(self) -> str:
        low, high = (figure(end).replace("inf", "∞") for end in self.interval)
        if self.estimate is None:
            return f"{low} to {high}"
        point = self.interval[0] == self.interval[1] or low == high == "0"
        return figure(self.estimate).replace("inf", "∞") + ("" if point else f" ({low} to {high})")


@dataclass(frozen=True)
class Axis:
    """A scale that holds the value of no effect, with round ticks."""

    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]

    def at(self, value: float) -> str:
        """Where `value` lies, as a CSS length."""
        return f"{min(max((value - self.low) / (self.high - self.low), 0), 1):.2%}"


def graph_figure(result: object) -> GraphFigure | None:
    if not has_scene(result):
        return None
    scene = readable(scene_of(result))
    layout = lay_out(scene)
    summary = f"A graph of {counted(len(scene.nodes), 'node')}"
    svg = layout.svg(legend=False)
    return GraphFigure(svg, layout.width + 29, summary, legend_of(scene), scene.captions)


def axis_for(spans: Sequence[Span], null: float = 0.0) -> Axis:
    ends = [null, *(end for span in spans for end in span.interval if isfinite(end))]
    low, high = (min(ends), max(ends)) if len(set(ends)) > 1 else (null - 1, null + 1)
    low, high = low - 0.06 * (high - low), high + 0.06 * (high - low)
    unit = 10.0 ** floor(log10((high - low) / 5))
    step = next(unit * k for k in (1, 2, 5, 10) if (high - low) / (unit * k) <= 5)
    values = [k * step for k in range(ceil(low / step), floor(high / step) + 1)]
    return Axis(low, high, tuple((value, f"{value:,.10g}") for value in values))


def effect_spans(effect: "Effect") -> list[Span]:
    spans = contrast_spans(effect.contrasts)
    spans += [Span(f"If {p.condition}", p.estimate, p.interval) for p in effect.possible]
    if (bounds := effect.bounds) and not effect.null:
        spans.append(
            Span(f"Whatever is hidden ({bounds.method})", None, (bounds.lower, bounds.upper))
        )
    if naive := effect.naive:
        spans.append(Span("The plain association", naive.estimate, naive.interval, muted=True))
    return spans


def contrast_spans(contrasts: Sequence["Contrast"]) -> list[Span]:
    return [Span(f"For {c.label}", c.estimate, c.interval) for c in contrasts]


def subgroup_spans(effect: "Effect") -> list[Span]:
    spans = [
        Span(f"{each.label} ({counted(each.rows, 'row')})", each.estimate, each.interval)
        for each in effect.subgroups.values()
        if each.interval
    ]
    return [
        *spans,
        Span("All rows", effect.contrasts[0].estimate, effect.contrasts[0].interval, True),
    ]


def mediation_spans(effect: "Effect") -> list[Span]:
    parts = {"Direct": effect.direct, "Indirect": effect.indirect, "Total": effect.contrasts[0]}
    return [Span(n, p.estimate, p.interval, n == "Total") for n, p in parts.items() if p]


def chart(effect: "Effect", show: str) -> str:
    from latentia.display import effect_charts

    return effect_charts.chart(effect, show).address


def table(effect: "Effect", show: str) -> PaperTable:
    return PaperTable.of(effect.to_frame(show))


def latent_spans(found: "HiddenCauses") -> list[Span]:
    return [Span(f"{e.cause} on {e.effect}", e.estimate, e.interval) for e in found.effects]


def part_spans(found: "Apportioned[Any]") -> list[Span]:
    ends = found.interval or {}
    return [
        Span(
            ": ".join(filter(None, [found.label(key), found.remark(key)])),
            part,
            ends.get(key, (part, part)),
        )
        for key, part in found.items()
    ]
