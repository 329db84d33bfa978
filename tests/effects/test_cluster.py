"""Resamples, subgroups and the pairs of a table run on a cluster, and give the local answer."""

import numpy as np
import pytest

import latentia as lt
from latentia.effects import estimation
from latentia.effects.identification import verdict

GRAPH = "age --> dose --> cure; age --> cure; age --> pill --> pain; dose --> pain; site --> cure"
DATA = lt.simulate(GRAPH, 600, seed=3).data
DATA = DATA.assign(pill=DATA.pill > 0, site=np.digitize(DATA.site, [-0.5, 0.5]))


@pytest.fixture
def local_calls(monkeypatch):
    """Counts the calls of a function in this process. The workers keep the plain one."""

    def count(module, name):
        calls, plain = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: calls.append(name) or plain(*args))
        return calls

    return count


def figures(answer):
    return answer.to_dict() | {"call": ""}


def test_resamples_are_searched_on_the_workers(cluster_client, local_calls):
    local = lt.effect(DATA, "dose", "cure", resamples=4, workers=1)
    searches = local_calls(verdict, "search")
    spread = lt.effect(DATA, "dose", "cure", resamples=4, workers=cluster_client)
    assert len(searches) == 1
    assert spread.stability and figures(spread) == figures(local)


def test_subgroups_are_estimated_on_the_workers(cluster_client, local_calls):
    data = DATA.assign(
        pill=DATA.pill | (DATA.index < 30), site=DATA.site.where(DATA.index >= 30, 3)
    )
    asked = {"before": ["age", "site"], "by": ["site", "age"]}
    local = lt.effect(data, "pill", "pain", workers=1, **asked)
    fits = local_calls(estimation, "fit_by_strategy")
    spread = lt.effect(data, "pill", "pain", workers=cluster_client, **asked)
    assert len(fits) == 1
    assert [each.estimate is None for each in spread.subgroups.values()].count(True) == 1
    assert len(spread.subgroups) == 7 and figures(spread) == figures(local)


def test_the_pairs_of_a_table_are_estimated_on_the_workers(cluster_client, local_calls):
    data = DATA.assign(rare=np.arange(len(DATA)) < 3)
    asked = data, ["dose", "pill", "rare"], ["cure", "pain"], ["age", "site"]
    local, on_threads = (lt.effect(*asked, by="site", workers=count) for count in (1, 2))
    fits = local_calls(estimation, "fit_by_strategy")
    spread = lt.effect(*asked, by="site", workers=cluster_client)
    assert not fits
    assert (len(spread.effects), len(spread.refused)) == (4, 2)
    for other in (spread, on_threads):
        assert other.refused == local.refused
        assert list(map(figures, other.effects)) == list(map(figures, local.effects))
        assert other.effects[0].search.graph == local.graph


def test_an_error_on_a_worker_reaches_the_user_as_it_is(cluster_client):
    with pytest.raises(lt.InputError, match="needs a treatment with levels"):
        lt.effect(DATA, "dose", ["cure", "pain"], "age", estimand="att", workers=cluster_client)
