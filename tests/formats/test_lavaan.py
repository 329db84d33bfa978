import pytest

import latentia as lt
from latentia.formats import graph_text

FACTORS = "(F) --> x1; F --> x2; (G) --> y1; G --> y2; (H) --> z1; H --> z2"


def structure(more):
    """The lines below the three measurement lines."""
    lines = graph_text(lt.Graph.parse(f"{FACTORS}; {more}"), "lavaan").splitlines()
    measurement = ["F =~ x1 + x2", "G =~ y1 + y2", "H =~ z1 + z2"]
    assert set(measurement) <= set(lines)
    return [line for line in lines if line not in measurement and not line.startswith("#")]


def test_effects_are_regressions_and_hidden_causes_covariances():
    assert structure("G --> F --> H; x1 <-> y1") == ["F ~ G", "H ~ F", "x1 ~~ y1"]


def test_factors_of_unknown_order_covary():
    assert structure("F --- G --- H --- F") == ["F ~~ G", "F ~~ H", "G ~~ H"]


def test_an_undirected_chain_keeps_its_independence():
    lines = structure("F --- G --- H")
    assert len(lines) == 2 and all(" ~ " in line for line in lines)
    assert "G ~ F + H" not in lines


def test_covariances_that_lavaan_adds_by_itself_are_fixed_at_zero():
    assert structure("F --> H; G --> H") == ["H ~ F + G", "F ~~ 0*G"]
    assert structure("F --> G; F --> H") == ["G ~ F", "H ~ F", "G ~~ 0*H"]


def test_a_factor_of_factors_is_measured_by_them():
    assert structure("(T) --> F; T --> G; T --> H") == ["T =~ F + G + H"]


@pytest.mark.parametrize(
    ("graph", "message"),
    [("A o-> B", "A o-> B"), ("A --- B", "A --- B"), ('A --> "=1+1"', "=1"), ("A --> if", "'if'")],
)
def test_what_lavaan_cannot_hold_is_refused(graph, message):
    with pytest.raises(lt.InputError, match=f"lavaan cannot hold.*{message}"):
        graph_text(lt.Graph.parse(graph), "lavaan")
