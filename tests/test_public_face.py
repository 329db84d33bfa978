"""Every public function is typed, and its docstring has its arguments and an example that runs."""

import ast
import doctest
import inspect
import re
import textwrap
from collections import Counter
from pathlib import Path

import pytest

import latentia as lt
from latentia import credal, formats, models, neural

SOURCE = Path(lt.__file__).parent
PUBLIC = {
    getattr(p, name): None for p in (lt, formats, models, neural, credal) for name in p.__all__
}
METHODS = ("query", "contrast", "counterfactual", "explain", "strengths", "check")
FUNCTIONS = [*filter(inspect.isfunction, PUBLIC), *(getattr(lt.Model, name) for name in METHODS)]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_function_is_typed_and_documented(function, tmp_path, monkeypatch):
    signature, text = inspect.signature(function), inspect.getdoc(function)
    written = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert not re.search(r"\bAny\b", ast.unparse(written.args) + ast.unparse(written.returns))
    assert [name for name in signature.parameters if f"    {name}: " not in text] in ([], ["self"])
    assert signature.return_annotation is None or re.search("Returns:|Yields:|^Within", text)
    monkeypatch.chdir(tmp_path)
    names = {"lt": lt, "credal": credal, "formats": formats, "neural": neural, "Path": Path}
    example = doctest.DocTestParser().get_doctest(text, names, function.__name__, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py"))
    names = Counter(
        node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_no_folder_is_crowded():
    sizes = Counter(path.parent for path in SOURCE.rglob("[!_]*.py"))
    assert max(sizes.values()) <= 16
