import numpy as np
import pytest

import latentia as lt
from benchmarks import neural_asia as asia


@pytest.fixture(scope="session")
def asia_table():
    return asia.frame(asia.draw(1000, np.random.default_rng(0)))


@pytest.fixture(scope="session")
def asia_understudy(asia_table):
    return lt.understudy(asia_table, asia.GRAPH)
