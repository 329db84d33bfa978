"""The report's sensitivity and overlap plots, as SVG images in data: addresses."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.display.legend import INK, LOOKS, MUTED, RUST, printable
from latentia.runtime.extras import require

if TYPE_CHECKING:
    from latentia.effects.record import Overlap, Sensitivity

ERASED, DOUBTFUL = "#f0c9b8", "#fcf0d2"
GROUP_COLOURS = (LOOKS["treatment"].fill, "#d9a02b", "#2f7d57", "#6b4c9a", RUST, MUTED)

_STYLE = {
    "figure.figsize": (4.2, 3.2),
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    # Names stay text: no $...$ formulas, and the browser supplies the letters of any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "latentia",
}


def bias_margins(sensitivity: "Sensitivity", x: np.ndarray, y: np.ndarray) -> tuple[Any, Any]:
    """What is left of the estimate, and of the interval's near end, after a hidden cause that
    explains the shares x and y; in units of the partial Cohen's f (Cinelli and Hazlett 2020)."""
    whole, spare = (
        value / np.sqrt(1 - min(value, 0.9999))
        for value in (sensitivity.robustness_value, sensitivity.interval_robustness_value)
    )
    estimate = whole - np.sqrt(x * y / (1 - x))
    return estimate, estimate - (whole - spare) * np.sqrt((1 - y) / (1 - x))


def sensitivity_chart(sensitivity: "Sensitivity") -> str:
    shares = sensitivity.strongest_shares
    reach = min(0.99, max(2.5 * sensitivity.robustness_value, 1.25 * max(shares or [0]), 0.02))
    x, y = np.meshgrid(*[np.linspace(0, reach, 80)] * 2)
    estimate, near_end = bias_margins(sensitivity, x, y)
    with _axes() as axes:
        if sensitivity.interval_robustness_value:
            axes.contourf(x, y, near_end, levels=[-1e9, 0], colors=[DOUBTFUL])
        axes.contourf(x, y, estimate, levels=[-1e9, 0], colors=[ERASED])
        if shares:
            axes.plot(*shares, "o", color=GROUP_COLOURS[0], clip_on=False, zorder=3)
        for axis, name in zip((axes.xaxis, axes.yaxis), sensitivity.between, strict=True):
            axis.set_label_text(f"Share it explains of {_short(name)}")
            axis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
        axes.set(xlim=(0, reach), ylim=(0, reach))
        return _address(axes)


def overlap_chart(overlap: "Overlap", treatment: str) -> str:
    with _axes() as axes:
        for number, counts in enumerate(overlap.counts.values()):
            colour, shares = group_colour(number), np.divide(counts, max(1, sum(counts)))
            axes.stairs(shares, overlap.bin_edges, fill=True, color=colour, alpha=0.22)
            axes.stairs(shares, overlap.bin_edges, color=colour, linewidth=1.4)
        axes.set(
            xlabel=f"Fitted chance of {_short(treatment)} = {_short(overlap.level)}",
            ylabel="Share of the group",
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:.0%}")
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
        axes.margins(x=0)
        return _address(axes)


def group_colour(number: int) -> str:
    return GROUP_COLOURS[number % len(GROUP_COLOURS)]


@contextmanager
def _axes() -> Iterator[Any]:
    """Axes in our style, whatever the user's own settings, and outside pyplot's global state."""
    style = require("matplotlib.style", extra="plot", purpose="The report")
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure(layout="constrained").add_subplot()


def _address(axes: Any) -> str:
    image = io.BytesIO()
    axes.figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def _short(name: str) -> str:
    return printable(name if len(name) <= 26 else f"{name[:25]}…")
