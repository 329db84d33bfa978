"""Table files of every kind, each read by its own library."""

from latentia.data.covariance import Covariance
from latentia.data.source import Source
from latentia.runtime.files import PathLike


def read_file(path: PathLike) -> Source | Covariance:
    import io

    import pandas as pd

    from latentia.runtime.files import read_text

    text = read_text(path)
    separator = "\t" if "\t" in text.partition("\n")[0] else ","
    frame = pd.read_csv(
        io.StringIO(text), sep=separator, keep_default_na=False, float_precision="round_trip"
    )
    return Source(tuple(frame.columns), frame, from_text=True)
