"""Charts in one style, for a report or a journal, whatever the user's own matplotlib settings."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from latentia.display.legend import INK, LOOKS, MUTED, RUST, printable
from latentia.runtime.extras import require

GROUP_COLOURS = (LOOKS["treatment"].fill, "#d9a02b", "#2f7d57", "#6b4c9a", RUST, MUTED)
# Groups differ in their lines too, for print in grey.
GROUP_LINES = ("-", "--", "-.", ":")

_STYLE = {
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    # Names stay text: no $...$ formulas, and the browser supplies the letters of any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "latentia",
    # Journals ask for embedded outline fonts, and 600 dots an inch for line art.
    "pdf.fonttype": 42,
    "savefig.dpi": 600,
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
}


@dataclass(frozen=True)
class Chart:
    """`draw(axes)` fills a figure of this `size`, in inches."""

    subject: str
    draw: Callable[[Any], None]
    size: tuple[float, float] = (4.4, 3.4)

    def render(self, kind: str) -> bytes:
        style = require("matplotlib.style", extra="plot", purpose="Drawing")
        from matplotlib.figure import Figure

        image = io.BytesIO()
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = Figure(self.size, layout="constrained")
            self.draw(figure.add_subplot())
            figure.savefig(image, format=kind, metadata=_UNDATED.get(kind))
        return image.getvalue()

    def svg(self) -> str:
        text = self.render("svg").decode()
        return text[text.index("<svg") :]

    @property
    def address(self) -> str:
        """As an image within a page."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self.render('svg')).decode()}"


def group_look(number: int) -> dict[str, str]:
    return {
        "color": GROUP_COLOURS[number % len(GROUP_COLOURS)],
        "linestyle": GROUP_LINES[number % len(GROUP_LINES)],
    }


def legend(axes: Any, entries: dict[str, Any], columns: int = 2) -> None:
    """Below the axes, where it hides nothing. A name may begin with an underscore."""
    names = [f" {name}" for name in entries]
    axes.figure.legend([*entries.values()], names, loc="outside lower center", ncols=columns)


def short(name: str, most: int = 26) -> str:
    return printable(name if len(name) <= most else f"{name[: most - 1]}…")
