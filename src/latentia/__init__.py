"""From a table to a causal graph and an effect, without assuming that everything was measured."""

from typing import Any as _Any

import lazy_loader

from latentia.runtime.results import Result as _Result

__version__ = "0.1.0"

# The public names are those of __init__.pyi. They load on first use, so that `latentia --help`
# does not wait for pandas and Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _notebook_view(result: _Result) -> str | None:
    from latentia.display.report import notebook_view

    return notebook_view(result)


def _table_view(result: _Result) -> _Any:
    from latentia.display.frames import frame_of

    return frame_of(result)


_Result.notebook_view = staticmethod(_notebook_view)
_Result.table_view = staticmethod(_table_view)
