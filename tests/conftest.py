import os

import pytest
from hypothesis import settings

from dragon_env import GAMES

os.environ.setdefault("OMP_NUM_THREADS", "1")  # test workers would fight over the cores
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(params=GAMES)
def game(request):
    return request.param


@pytest.fixture
def env_id(game):
    return GAMES[game].env_id
