"""`lt.report`: a result as one HTML file, and the same view in a notebook."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from latentia.display import figures, findings
from latentia.display.legend import line_colour
from latentia.display.scene import Line
from latentia.runtime.errors import InputError, MissingExtraError
from latentia.runtime.extras import require
from latentia.runtime.files import PathLike, keep_finished_work, write_text
from latentia.runtime.results import Result
from latentia.runtime.wording import by_reason, counted, figure, listed

# By name, so that showing one result does not import the modules of all the others.
_TEMPLATES = {
    "Discovery": "discovery.html",
    "Effect": "effect.html",
    "EffectTable": "effect_table.html",
    "Check": "check.html",
    "HiddenCauses": "latents.html",
    "RootCauses": "causes.html",
    "ChangeCauses": "causes.html",
    "ArrowStrengths": "causes.html",
    "KernelCheck": "kernels.html",
}
_PICTURES_ALONE = ("Graph", "Structure", "DependencyGraph")


@dataclass(frozen=True, repr=False)
class Report:
    """A page that needs no other file, script or network. It shows itself in a notebook."""

    html: str
    _result: Result

    def save(self, path: PathLike) -> None:
        check_target(path)
        keep_finished_work(self._result, path)
        write_text(path, self.html)

    def _repr_html_(self) -> str:
        return _render(self._result, notebook=True)

    def __repr__(self) -> str:
        return f"<Report of {counted(len(self.html), 'character')}>"


def report(result: Result, path: PathLike | None = None) -> Report:
    """A result as one page to send to a colleague. It holds no row of the data.

    It leads with the answer, then gives the graph, the evidence, what was left out, the
    assumptions, and the call that reproduces it.

    Args:
        result: Any result.
        path: An .html file to write.

    Returns:
        The page, which shows itself in a notebook.

    Examples:
        >>> page = lt.report(lt.discover(lt.simulate(4).data), "found.html")
        >>> Path("found.html").read_text("utf-8") == page.html
        True
    """
    if not isinstance(result, Result):
        raise InputError(
            f"Cannot report on a {type(result).__name__}. Pass the result of lt.discover, "
            "lt.effect, lt.check or lt.find_latents."
        )
    page = Report(_render(result, notebook=False), result)
    if path is not None:
        page.save(path)
    return page


def notebook_view(result: Result) -> str | None:
    """The result as a fragment of HTML; None if it has no view, or the plot extra is missing."""
    name = type(result).__name__
    try:
        if name in _PICTURES_ALONE:
            return _render(result, notebook=True, template="picture.html")
        return _render(result, notebook=True) if name in _TEMPLATES else None
    except MissingExtraError:
        return None


def check_target(path: PathLike) -> None:
    """Refuse a report that could not be written, so that a command can say so before its work."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report to {path}. End the name in .html.")
    _environment()


def _render(result: Result, notebook: bool, template: str | None = None) -> str:
    template = template or _TEMPLATES.get(type(result).__name__, "other.html")
    return str(_environment().get_template(template).render(result=result, notebook=notebook))


@cache
def _environment() -> Any:
    jinja = require("jinja2", extra="plot", purpose="The report")
    environment = jinja.Environment(
        loader=jinja.PackageLoader("latentia.display"),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted,
        figure=figure,
        listed=listed,
        p_value=findings.p_value,
        percent="{:.0%}".format,
        sentence=findings.sentence,
    )
    environment.globals.update(
        by_reason=by_reason,
        figures=figures,
        findings=findings,
        Line=Line,
        line_colour=line_colour,
        version=version("latentia"),
    )
    return environment
