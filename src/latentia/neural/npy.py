"""The .npy files in which array-valued nodes come and go."""

import numpy as np

from latentia.models.kernels.variable import Values
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike, remember_data_file, replacing


def read_array(path: PathLike) -> Values:
    """The numbers in a .npy file. One that holds pickled objects is refused, never loaded."""
    try:
        remember_data_file(path)
        # Mapping checks the file's length against its header before any memory is taken.
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(
            f"{path} is not a .npy file of numbers. Write it with numpy.save."
        ) from error


def write_array(path: PathLike, array: Values) -> None:
    with replacing(path, data=True) as scratch, scratch.open("wb") as file:
        np.save(file, array, allow_pickle=False)
