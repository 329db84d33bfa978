import pytest

import latentia as lt
from tests.rates import at_least, at_most


@pytest.mark.parametrize("noise", ["uniform", "laplace", "exponential"])
def test_skewed_or_flat_noise_gives_the_whole_dag(noise):
    studies = (lt.simulate(6, 3000, degree=2, noise=noise, seed=seed) for seed in range(20))
    right = (set(lt.discover(s.data, "lingam").graph.edges) == set(s.graph.edges) for s in studies)
    assert at_least(0.9, right)


def test_gaussian_noise_gives_no_direction():
    tables = (lt.simulate("A --> B", 2000, seed=seed).data for seed in range(50))
    assert at_most(0.01, (lt.discover(t, "lingam").graph.edge("A", "B") != "---" for t in tables))


def test_the_graph_ignores_order_and_units():
    data = lt.simulate(8, 1000, noise="mixed").data
    turned = (data * [*range(1, 9)] - 5).iloc[::-1, ::-1]
    assert {*lt.discover(data, "lingam").graph.edges} == {
        *lt.discover(turned, "lingam").graph.edges
    }


def test_knowledge_overrules_the_noise():
    data = lt.simulate("A --> B", 2000, noise="exponential").data
    found = lt.discover(data, "lingam", knowledge=lt.Knowledge(tiers=[["B"], ["A"]]))
    assert found.graph.edge("B", "A") == "-->"


def test_a_column_of_levels_is_named():
    data = lt.simulate("A --> B", 200).data.assign(arm=["x", "y"] * 100)
    with pytest.raises(lt.InputError, match="continuous columns, unlike arm"):
        lt.discover(data, "lingam")
