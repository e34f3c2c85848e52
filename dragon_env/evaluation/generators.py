"""The global random generators, which a user's agent may sample its moves from."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def seeded_generators(seeds: np.ndarray) -> Iterator[None]:
    """Seed those of Python, NumPy and torch for a while, so that a batch of games can be played again."""
    seed = int(np.random.SeedSequence(seeds.tolist()).generate_state(1)[0])
    torch = sys.modules.get("torch")
    with contextlib.ExitStack() as afterwards:
        afterwards.callback(random.setstate, random.getstate())
        afterwards.callback(np.random.set_state, np.random.get_state(legacy=False))
        random.seed(seed)
        np.random.seed(seed)
        for generator in (torch.default_generator, *torch.cuda.default_generators) if torch else ():
            afterwards.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        yield
