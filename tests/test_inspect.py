"""The task of Inspect AI, with its mock model."""

import pytest

from dragon_env import evaluate, language
from helpers import needs_module
from scripted import first_offer, stumbling

pytestmark = pytest.mark.filterwarnings("ignore")  # Inspect AI leaves streams open


@pytest.fixture
def run(tmp_path, monkeypatch):
    needs_module("inspect_ai")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def run(ask, deals=1, stop_reasons=None, **options):
        def mock(messages, *ignored):
            answer = ask([{"content": messages[-1].text}]) or ""
            output = ModelOutput.from_content("mockllm", answer, (stop_reasons or {}).get(answer, "stop"))
            output.usage = ModelUsage(total_tokens=100)  # or the mock downloads a tokenizer to count with
            return output

        task = {"game": "klondike3", "deals": deals, "validation": True}
        model = get_model("mockllm/model", custom_outputs=mock)
        (log,) = inspect_ai.eval(
            "dragon_env/solitaire", model, task_args=task, display="none", ctl_server=False, **options
        )
        return log

    return run


def figures(log):
    return {name: one.value for name, one in log.results.scores[0].metrics.items()}


def ours(ask, deals=1, **options):
    return evaluate(
        language.agent(ask, **options), "klondike3", range(10_000, 10_000 + deals), progress=False
    )


def test_it_plays_the_same_games(run):
    log, result = run(stumbling, 3), ours(stumbling, 3)
    found, counts = figures(log), result.conversations.refusals | {"calls": result.conversations.calls}
    assert [sample.store["record"]["moves"] for sample in log.samples] == [
        one.moves for one in result.records
    ]
    assert (found["win_rate"], found["ci95_high"]) == pytest.approx((result.win_rate, result.ci95[1]))
    assert (counts | {"stopped": 0}).items() <= found.items()
    assert len(log.samples[0].messages) == 2 * len(result.records[0].transcript.exchanges) + 1


@pytest.mark.parametrize(
    ("stop_reason", "options"), [("model_length", {}), ("content_filter", {"score_on_error": True})]
)
def test_a_providers_error_is_no_answer_and_loses_no_game(run, stop_reason, options):
    failing = language.Episode("klondike3").reset(10_000)
    log = run(
        lambda messages: "Error 400" if messages[0]["content"] == failing else "resign",
        deals=2,
        stop_reasons={"Error 400": stop_reason},
        fail_on_error=False,
        **options,
    )
    assert f"({stop_reason}): Error 400" in log.samples[0].error.message
    assert {"games": 1, "calls": 1, "unreadable": 0}.items() <= figures(log).items()


def test_an_answer_that_was_cut_off_is_refused(run):
    found = figures(run(lambda messages: "3♥ onto 4♠", stop_reasons={"3♥ onto 4♠": "max_tokens"}))
    assert (found["calls"], found["empty"]) == (10, 10)


@pytest.mark.parametrize("limit", [{"message_limit": 6}, {"token_limit": 350}])
def test_a_game_that_a_limit_stops_is_counted_and_keeps_its_record(run, limit):
    log = run(first_offer, **limit)
    assert {"games": 1, "stopped": 1, "calls": 3, "win_rate": 0}.items() <= figures(log).items()
    assert log.samples[0].store["record"]["moves"] == ours(first_offer, answer_limit=3).records[0].moves


def test_epochs_are_refused_before_any_call(run):
    calls = []
    log = run(calls.append, epochs=2)
    assert (log.status, "leave --epochs out" in log.error.message, calls) == ("error", True, [])
