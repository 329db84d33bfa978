"""Networks from files."""

from latentia.credal.network import CredalNetwork
from latentia.credal.syntax import parse_sentences
from latentia.runtime.files import PathLike, read_text


def read_credal(path: PathLike, *, markov: str = "lcn") -> CredalNetwork:
    """The logical credal network in an `.lcn` file, under a Markov condition."""
    sentences, notes = parse_sentences(read_text(path), source=str(path))
    return CredalNetwork(tuple(sentences), markov, tuple(notes))
