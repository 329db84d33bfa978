"""`lt.plot`: a graph as a picture with its legend."""

from dataclasses import dataclass
from pathlib import Path

from latentia.display.charts import Chart
from latentia.display.drawing import MAX_LINES, MAX_NODES, PlacedScene, graphviz, lay_out
from latentia.display.result_scenes import scene_of
from latentia.display.scene import Scene
from latentia.display.series_scenes import VIEWS, series_scene
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike, keep_finished_work, replacing
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import counted, listed

PICTURE_SUFFIXES = (".svg", ".png", ".pdf")
# Names stay legible on one page up to about this size.
READABLE_NODES, READABLE_LINES = 40, 80
FOCUS_NODES = 20


@dataclass(frozen=True, repr=False)
class Picture:
    """A drawn graph or chart. It shows itself in a notebook."""

    _layout: PlacedScene | Chart

    @property
    def svg(self) -> str:
        return self._layout.svg()

    def save(self, path: PathLike) -> None:
        """Write a .svg, .png or .pdf file."""
        check_target(path)
        suffix = Path(path).suffix.lower()
        with replacing(path) as scratch:
            scratch.write_bytes(
                self.svg.encode() if suffix == ".svg" else self._layout.render(suffix[1:])
            )

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        if isinstance(self._layout, Chart):
            return f"<Picture of the {self._layout.subject} chart>"
        scene = self._layout.scene
        return (
            f"<Picture of {counted(len(scene.nodes), 'node')}, {counted(len(scene.lines), 'edge')}>"
        )


def plot(
    result: object,
    path: PathLike | None = None,
    *,
    focus: Names | None = None,
    show: str | None = None,
) -> Picture:
    """Draw a graph or a result's graph with a legend, or one of an effect's charts.

    A large graph with a treatment, an outcome or targets is cropped around them, and any other only
    past 300 nodes or 600 edges. A caption says what was cropped.

    Args:
        result: A graph, its text, or a result that has one.
        path: A .svg, .png or .pdf file to write.
        focus: Keep the 20 nodes nearest to these.
        show: For an effect: "forest", "balance", "overlap", "curve", "survival" or "sensitivity".
            For a search with lags: "window" or "summary".

    Returns:
        The picture, which shows itself in a notebook.

    Examples:
        >>> lt.plot(lt.Graph.parse("A --> B"), "graph.svg")
        <Picture of 2 nodes, 1 edge>
    """
    if show is None:
        picture = Picture(lay_out(_cropped(scene_of(result), focus)))
    elif show in VIEWS:
        picture = Picture(lay_out(_cropped(series_scene(result, show), focus)))
    else:
        from latentia.display.effect_charts import chart

        picture = Picture(chart(result, show))
    if path is not None:
        keep_finished_work(result, path)
        picture.save(path)
    return picture


def _cropped(scene: Scene, focus: Names | None) -> Scene:
    if names := as_names(focus):
        return scene.around(names, max(FOCUS_NODES, min(len(names), MAX_NODES)), READABLE_LINES)
    return readable(scene) if scene.targets else scene.around((), MAX_NODES, MAX_LINES)


def check_target(path: PathLike) -> None:
    """Refuse a picture that could not be drawn, so that a command can say so before its work."""
    if Path(path).suffix.lower() not in PICTURE_SUFFIXES:
        choices = listed(PICTURE_SUFFIXES, last="or")
        raise InputError(f"Cannot draw to {path}. End the name in {choices}.")
    graphviz()


def readable(scene: Scene) -> Scene:
    return scene.around(scene.targets, READABLE_NODES, READABLE_LINES)
