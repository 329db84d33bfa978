"""Networks from files."""

from latentia.credal.network import CredalNetwork
from latentia.credal.syntax import parse_sentences
from latentia.runtime.decoding import read_text, with_encoding
from latentia.runtime.files import PathLike


def read_credal(
    path: PathLike, *, markov: str = "lcn", encoding: str | None = None
) -> CredalNetwork:
    """The logical credal network in an `.lcn` file, under a Markov condition."""
    sentences, notes = parse_sentences(read_text(with_encoding(path, encoding)), source=str(path))
    return CredalNetwork(tuple(sentences), markov, tuple(notes))
