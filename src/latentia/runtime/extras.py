"""Optional dependencies, loaded when a feature first needs them."""

from importlib import import_module
from types import ModuleType

from latentia.runtime.errors import MissingExtraError


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say in one line which extra `purpose` ("Drawing") needs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs the "{extra}" extra. Install it in your clone of Latentia with: '
            f'pip install ".[{extra}]"'
        ) from error
