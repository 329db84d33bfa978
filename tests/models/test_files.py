import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import latentia as lt
from latentia.models.io import bif
from latentia.models.kernels.base import Kernel
from latentia.models.model import Model
from tests.models import fuzzing
from tests.models.truth import random_tables, repeated, table


def parse_bif(text):
    return lt.Model(bif.parse_bif(text))


def reloaded(model, path, **options):
    model.save(path)
    return lt.read_model(path, **options)


def test_bif_in_all_its_spellings():
    model = parse_bif(fuzzing.BIF)
    assert model.query("Mud", {"Rain": "yes"}) == approx({"no": 0.3, "yes": 0.7})
    assert model.query("Wet grass", {"Rain": "no"})["very wet"] == approx(0.1)
    assert model.kernels["Wet grass"].probabilities[1] == approx([1 / 3] * 3, abs=1e-15)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_bif_saved_on_windows(tmp_path, encoding):
    (tmp_path / "NET.BIF").write_bytes(fuzzing.BIF.replace("\n", "\r\n").encode(encoding))
    assert str(lt.read_model(tmp_path / "NET.BIF")) == str(parse_bif(fuzzing.BIF))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.8, 0.2", "0.8, 0.3", "Line 6.*'Rain'.*sums to 1.1"),
        ("0.8, 0.2", "0.8", "1 number, but needs 2"),
        ("0.8, 0.2", "0.8, nan", "'nan' on line 6 is not a probability"),
        ("default 0.7, 0.2, 0.1;", "", "Rain = no is missing"),
        ("default", "(yes)", "given twice"),
        ("(yes)", "(maybe)", "no state 'maybe'"),
        ("[ 3 ]", "[ 4 ]", "Line 4.*declares 4 states but lists 3"),
        ("Mud Rain", "Mud Ruin", "Did you mean 'Rain'"),
        ("probability ( Rain ) { table 0.8, 0.2; }", "", "no probability block for Rain"),
        ("0.1, 0.7; }", "0.1", "cut short"),
        ("variable Mud", "varible Mud", "Line 5"),
    ],
)
def test_a_fault_in_bif_is_located(old, new, message):
    with pytest.raises(lt.InputError, match=message):
        parse_bif(fuzzing.BIF.replace(old, new))


def awkward(states):
    first = table("blood pressure", [], [1 / 3, 1 / 7, 11 / 21], states=states)
    second = table("a->b, 日本", [first], [[0.1, 0.9], [1e-300, 1], [0.3, 0.7]], ("NA", "table"))
    return Model([second, first, table("property", [], [1.0], states=("",))])


@pytest.mark.parametrize(
    ("suffix", "states"),
    [
        (".json", ("very low", "a,b", ">5")),
        (".bif", ("very low", "a,b", ">5")),
        (".bif", ("property", "//", "a;")),
        (".bif", (10, -11, 12)),
        (".bif", (0.1, 2.0, 1e-9)),
        (".json", (10, "10", 2.5)),
        (".json", (True, False, 'q"\n')),
    ],
)
def test_awkward_models_come_back_exactly(tmp_path, suffix, states):
    model = awkward(states)
    again = reloaded(model, tmp_path / f"m{suffix}")
    assert repr(list(again.variables.values())) == repr(list(model.variables.values()))
    assert again.graph == model.graph
    for node, kernel in model.kernels.items():
        assert np.array_equal(again.kernels[node].probabilities, kernel.probabilities)


def test_every_kind_of_kernel_comes_back_exactly(tmp_path):
    (tmp_path / "a.json").write_text(fuzzing.seeds(tmp_path)[".json"])
    model = lt.read_model(tmp_path / "a.json")
    assert {k.kind for k in model.kernels.values()} == {
        "table",
        "gaussian",
        "logistic",
        "equation",
        "fixed",
    }
    again = reloaded(model, tmp_path / "b.json")
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()
    pd.testing.assert_frame_equal(again.sample(20), model.sample(20), check_exact=True)


def test_a_file_of_version_1_opens():
    model = lt.read_model(Path(__file__).with_name("version_1.json"))
    assert model.query("T", {"G": "a"})[1] == approx(0.91706675)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (awkward((10, "a", 12)), "several types"),
        (awkward(("a", "b", 'q"')), "hold the name"),
        (Model.parse("X = normal()"), "not a table"),
        (Model.parse("H = choice('a', 'b')", hidden="H"), "hidden"),
    ],
)
def test_what_bif_cannot_hold_is_refused_and_the_old_file_stays(tmp_path, model, message):
    (tmp_path / "m.bif").write_text("old")
    with pytest.raises(lt.InputError, match=message):
        model.save(tmp_path / "m.bif")
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_bif_does_not_pass_an_unseen_row_off_as_uniform(tmp_path):
    model = lt.fit("X --> Y", repeated("XY", {("u", "a"): 3}), states={"X": ["u", "v"]})
    with pytest.raises(lt.InputError, match=r"X = v.*bdeu"):
        model.save(tmp_path / "m.bif")


def test_pgmpy_reads_our_bif(tmp_path):
    from pgmpy.readwrite import BIFReader

    data = random_tables(2).sample(300)
    data = data.assign(X1=data.X1 == "a", X2=data.X2.cat.codes - 1, X3=data.X3.cat.as_ordered())
    model = lt.fit(random_tables(2).graph, data, prior="bdeu")
    assert repr(reloaded(model, tmp_path / "m.bif").variables) == repr(model.variables)
    for cpd in BIFReader(str(tmp_path / "m.bif")).get_model().get_cpds():
        kernel = model.kernels[cpd.variable]
        assert cpd.variables[1:] == [parent.name for parent in kernel.parents]
        assert np.array_equal(np.moveaxis(cpd.values, 0, -1), kernel.probabilities)


def test_a_fixed_value_beyond_any_array_is_refused(tmp_path):
    text = (Path(__file__).parent / "version_1.json").read_text()
    (tmp_path / "m.json").write_text(re.sub(r'"value": [-\d.]+', f'"value": {2**70}', text))
    with pytest.raises(lt.InputError, match="'X' cannot be fixed at"):
        lt.read_model(tmp_path / "m.json")


@pytest.mark.parametrize("field", ['"centre": ', '"scale": '])
def test_an_integer_too_long_for_an_array_is_read_as_a_float(tmp_path, field):
    text = (Path(__file__).parent / "version_1.json").read_text()
    (tmp_path / "m.json").write_text(re.sub(rf"{field}[-\d.]+", f"{field}{2**70}", text))
    variables = lt.read_model(tmp_path / "m.json").variables.values()
    assert {type(number) for v in variables for number in (v.centre, v.scale)} == {float}


def test_a_truncated_or_newer_file_gets_a_clear_error(tmp_path):
    path = tmp_path / "m.json"
    random_tables(0).save(path)
    text = path.read_text()
    for cut in range(0, len(text) - 2, 97):
        path.write_text(text[:cut])
        with pytest.raises(lt.InputError, match="cut short"):
            lt.read_model(path)
    path.write_text(json.dumps(json.loads(text) | {"version": 2}))
    with pytest.raises(lt.InputError, match=r"version 2.*Upgrade"):
        lt.read_model(path)


@pytest.mark.parametrize("suffix", [".bif", ".scm", ".json"])
def test_damaged_files_raise_nothing_but_input_errors(tmp_path, suffix):
    text, rng, path = fuzzing.seeds(tmp_path)[suffix], random.Random(0), tmp_path / f"m{suffix}"
    loaded = 0
    for _ in range(150):
        path.write_text(fuzzing.damaged(text, rng), encoding="utf-8")
        loaded += fuzzing.use(path)
    assert 0 < loaded < 150


@dataclass(frozen=True, eq=False, repr=False)
class Template(Kernel):
    """An array that is its parent's template plus unit noise."""

    kind = "template"
    templates: np.ndarray

    def sample(self, parents, rows, rng):
        return self.templates[parents[0]] + rng.normal(size=(rows, *self.node.shape))

    def log_prob(self, values, parents):
        return -((values - self.templates[parents[0]]) ** 2).sum(axis=(1, 2)) / 2

    def __str__(self):
        return self.heading()


class Templates:
    def fit(self, family, seed):
        means = [family.values[family.parent_values[0] == k].mean(axis=0) for k in range(2)]
        return Template(family.node, family.parents, np.array(means, np.float32))


def test_a_users_own_kernel_of_an_array_node(tmp_path):
    labels = np.arange(40) % 2
    images = np.ones((40, 2, 3)) * labels[:, None, None]
    data = {"label": labels, "image": images}
    with pytest.raises(lt.InputError, match="neural"):
        lt.fit("label --> image", data)
    model = lt.fit("label --> image", data, kernels={"image": Templates()})
    with pytest.raises(lt.InputError, match="unknown kind 'template'"):
        reloaded(model, tmp_path / "m.json")
    model = reloaded(model, tmp_path / "m.json", kinds=[Template])
    assert model.kernels["image"].templates.dtype == np.float32
    for method in ("exact", "sampling"):
        found = model.query("label", {"image": images[1]}, method=method)
        assert found[1] == approx(1 / (1 + np.exp(-3)), abs=0.005)
    assert model.query("image", do={"label": 1}).mean == approx(images[1], abs=0.3)
    again = lt.fit("label --> image", model.sample(50), kernels={"image": Templates()})
    assert again.variables["image"].shape == (2, 3)
