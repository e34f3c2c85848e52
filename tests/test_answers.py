"""Where a model's answers come from: its calls, and the journals of this release and of earlier ones."""

import multiprocessing

import pytest

from dragon_env.language.asking import call


async def echo(messages):
    return messages[0]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_an_async_model_answers_after_a_fork():
    assert call(echo, ["draw"]) == "draw"
    child = multiprocessing.get_context("fork").Process(target=call, args=(echo, ["draw"]), daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0
