"""Where a model's answers come from: its calls, and the journals of this release and of earlier ones."""

import json
import multiprocessing
import shutil

import pytest

from dragon_env import evaluate, language, verify
from dragon_env.language.asking import call
from helpers import DATA
from scripted import first_offer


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


def test_an_earlier_journal_keeps_every_answer_and_what_it_was_taken_for(tmp_path):
    """It has other wording, blank answers in its history, and moves that were only mentioned but played."""
    sample, asked = DATA / "formats" / "journal-2-loose-answers.jsonl", []
    stored = [json.loads(line)["results"][1] or "" for line in sample.read_text().splitlines()[1:]]
    shutil.copy(sample, tmp_path / "model.json.journal")

    def resume(calls):
        def ask(messages):
            if len(asked) == calls:
                raise ConnectionError
            asked.append(messages)
            return first_offer(messages)

        agent = language.agent(ask, name="sample", history=2)
        return evaluate(agent, "klondike3", [10_000, 10_001], out=tmp_path / "model.json", progress=False)

    with pytest.raises(ConnectionError):
        resume(3)
    result = resume(None)
    exchanges = [one for record in result.records for one in record.transcript.exchanges]
    assert [one.answer for one in exchanges[: len(stored)]] == stored
    assert (len(exchanges), verify(result)) == (len(stored) + len(asked), [])
    taken = [one.refusal or one.action for one in exchanges]
    assert taken[:6] == [200, 66, "empty", "not_offered", "unreadable", "ambiguous"]
    is_told = ["Made for you" in one.prompt for one in exchanges]
    assert (any(is_told[: len(stored)]), any(is_told)) == (False, True)  # each prompt is kept as it was sent
