"""A language model in `evaluate` and in Inspect AI."""

import asyncio
import random
import runpy
import shutil
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from dragon_env import compare, evaluate, evaluate_suite, language, load_result, report, verify
from helpers import DATA, ROOT, YUKON, registered
from scripted import first_offer, offers_in, stumbling
from wrappings import WRAPPINGS, wrapped

DEALS = range(10_000, 10_004)


def play(ask, game="klondike3", deals=DEALS, evaluated=None, **options):
    return evaluate(language.agent(ask, **options), game, deals, progress=False, **evaluated or {})


def moves(result):
    return [record.moves for record in result.records]


def first_moves(game="klondike3", deals=DEALS, **keywords):
    return moves(evaluate("first", game, deals, keywords={"shortcuts": True} | keywords, progress=False))


def test_each_wrapping_plays_the_games_of_the_agent_that_it_copies():
    expected = first_moves(deals=DEALS[2:3])
    for wrapping in WRAPPINGS:
        result = play(lambda messages, form=wrapping: wrapped(form, first_offer(messages)), deals=DEALS[2:3])
        assert (moves(result), result.illegal_actions) == (expected, 0)


@pytest.mark.parametrize(
    ("game", "keywords"),
    [
        ("dragon", {}),
        ("dragon-full", {"shortcuts": False}),
        ("klondike1", {"autoplay": True}),
        ("klondike3", {"shortcuts": False, "memory": False, "autoplay": True}),
        ("dragon-mini", {"reveal": True}),
        ("yukon", {}),
    ],
)
def test_a_model_plays_as_its_agent_under_any_keywords(game, keywords):
    with registered(YUKON):
        result = play(first_offer, game, DEALS[:2], {"keywords": keywords})
        assert (moves(result), verify(result)) == (first_moves(game, DEALS[:2], **keywords), [])


def test_a_result_keeps_the_transcripts_and_works_like_any_other(tmp_path):
    result = play(stumbling, evaluated={"out": tmp_path / "model.json", "luck": True})
    assert load_result(tmp_path / "model.json") == result
    assert {"empty", "unreadable", "ambiguous", "illegal", "not_offered"} == set(
        result.conversations.refusals
    )
    assert f"{result.conversations.refusals['empty']} empty" in str(result)
    assert (moves(result), verify(result, luck=True, progress=False)) == (first_moves(), [])
    first = evaluate("first", "klondike3", DEALS, keywords={"shortcuts": True})
    assert compare(result, first).difference == 0
    assert "| klondike3 | stumbling †1 |" in report([tmp_path / "model.json"], baselines=[]).markdown()


def test_verify_holds_a_result_to_its_transcripts():
    result = load_result(DATA / "formats" / "result-1-transcripts.json")
    assert verify(result) == []
    changed = result.model_copy(deep=True)
    changed.conversations.refusals = {}
    next(one for one in changed.records[0].transcript.exchanges if one.action is not None).action = 0
    assert [fault.split(":")[0].split(" is ")[0] for fault in verify(changed)] == ["refusals", "game 1"]
    result.records[1].transcript = None
    assert "a transcript of every game" in verify(result)[0]


@pytest.mark.parametrize(("history", "lengths"), [(0, [1, 1, 1]), (1, [1, 3, 3]), (None, [1, 3, 5])])
def test_history_says_how_much_is_sent(history, lengths):
    sent = []

    def ask(messages):
        sent.append(messages)
        return first_offer(messages)

    result = play(ask, deals=DEALS[:1], history=history, answer_limit=3)
    assert list(map(len, sent)) == lengths
    assert sent[0][0]["content"] == language.Episode("klondike3", answer_limit=3).reset(DEALS[0])
    assert all(messages[0]["content"].startswith(result.conversations.instructions) for messages in sent)
    assert [one["role"] for one in sent[-1]] == ["user", "assistant", "user", "assistant", "user"][
        : lengths[-1]
    ]


@pytest.mark.parametrize("blank", [None, "", " \n"])
def test_no_message_is_blank(blank):
    sent = []
    result = play(lambda messages: sent.extend(messages) or blank, deals=DEALS[:1], history=1, answer_limit=2)
    assert [bool(one["content"].strip()) for one in sent] == [True] * 4
    assert answers(result) == [blank or ""] * 2


@pytest.mark.parametrize("is_async", [False, True])
def test_no_game_waits_for_another(is_async):
    """The first call is answered only after every other game has ended."""
    others = sum(len(one.transcript.exchanges) for one in play(first_offer).records[1:])
    opening = language.Episode("klondike3").reset(DEALS[0])
    begun, released = threading.Event(), threading.Event()
    calls, flying, most = [], set(), []

    def ask(messages):
        flying.add(id(messages))
        most.append(len(flying))
        if messages[0]["content"] == opening:
            begun.set()
            assert released.wait(60)
        else:
            assert begun.wait(60)  # or a quick thread could play them all before the first call starts
            calls.append(None)
            if len(calls) == others:
                released.set()
        flying.remove(id(messages))
        return first_offer(messages)

    async def ask_async(messages):
        return await asyncio.to_thread(ask, messages)

    assert moves(play(ask_async if is_async else ask, in_flight=2)) == first_moves()
    assert max(most) == 2


def test_an_async_model_plays_from_a_running_loop_and_keeps_its_own():
    loops = set()

    async def ask(messages):
        loops.add(asyncio.get_running_loop())
        return first_offer(messages)

    async def notebook():
        return play(ask)

    assert moves(asyncio.run(notebook())) == moves(play(lambda messages: ask(messages))) == first_moves()
    assert len(loops) == 1


class Sampling:
    """It never repeats a game, and fails once it has been paid for some calls."""

    def __init__(self, fails_after=10**6, error=ConnectionError, model="small"):
        self.fails_after, self.error, self.model, self.paid = fails_after, error, model, []

    def __call__(self, messages):
        if len(self.paid) >= self.fails_after:
            raise self.error("the server is down")
        answer = (
            f"Number {random.getrandbits(64)} \ud83d\n{random.choice(offers_in(messages[-1]['content']))}"
        )
        self.paid.append(answer.encode(errors="replace").decode())
        return answer


def answers(result):
    return sorted(one.answer for record in result.records for one in record.transcript.exchanges)


@pytest.mark.parametrize(("in_flight", "error"), [(1, KeyboardInterrupt), (3, ConnectionError)])
def test_an_interrupted_run_pays_for_no_answer_twice(tmp_path, in_flight, error):
    out, before, after = {"out": tmp_path / "model.json"}, Sampling(6, error), Sampling()
    with pytest.raises(error, match="the server is down"):
        play(before, evaluated=out, in_flight=in_flight)
    result = play(after, evaluated=out, name="Sampling")
    assert (answers(result), verify(result)) == (sorted(before.paid + after.paid), [])
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_a_journal_serves_one_model_and_survives_damage(tmp_path):
    out, before, journal = {"out": tmp_path / "model.json"}, Sampling(6), tmp_path / "model.json.journal"
    with pytest.raises(ConnectionError):
        play(before, evaluated=out)
    stored = journal.read_bytes()
    with pytest.raises(ValueError, match="a model with no name") as refusal:
        play(Sampling(), evaluated=out)
    assert (journal.read_bytes(), "remove" in str(refusal.value)) == (stored, False)
    for options in ({"name": "large"}, {"history": 1}):
        with pytest.raises(ValueError, match="other settings"):
            play(Sampling(), evaluated=out, **options)
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join([*lines[:3], lines[3].replace("Number", "Nimber"), *lines[4:]])[:-9])
    result = play(Sampling(model="the same, mended"), evaluated=out, name="Sampling")
    assert (set(before.paid[:2]) <= set(answers(result)), before.paid[2] in answers(result)) == (True, False)
    assert verify(result) == []


@pytest.mark.parametrize("offers", [True, False])
def test_the_suite_resumes_and_pays_for_no_answer_twice(tmp_path, offers):
    paid = []

    def ask(messages):
        paid.append(None)
        if len(paid) == 4:
            raise ConnectionError
        return "resign"

    def score(**options):
        return evaluate_suite(
            language.agent(ask, offers=offers, **options), deals=1, out=tmp_path, progress=False
        )

    with pytest.raises(ConnectionError):
        score()
    with pytest.raises(ValueError, match=r"go on with .*name='ask'"):
        score()
    with pytest.raises(ValueError, match=r"differs in its answer_limit .*: name another folder"):
        score(name="ask", answer_limit=7)
    assert (score(name="ask").deals, len(paid)) == (1, 9)


def test_long_answers_give_a_result_that_opens(tmp_path, monkeypatch):
    def ask(messages):
        return "Hm. " * 100_000 + "\n" + first_offer(messages)

    options = {
        "deals": DEALS[:1],
        "evaluated": {"out": tmp_path / "model.json"},
        "name": "wordy",
        "answer_limit": 3,
    }
    with monkeypatch.context() as patch:
        patch.setattr("dragon_env.formats.results.MAX_RESULT_BYTES", 1 << 20)
        with pytest.raises(ValueError, match="could not be read again"):
            play(ask, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["model.json.journal"]
    result = play(lambda messages: 1 / 0, **options)
    monkeypatch.setattr("dragon_env.formats.results.read_json", None)  # which takes only smaller files
    assert load_result(tmp_path / "model.json") == result


@pytest.mark.parametrize("sample", ["journal-2-answers.jsonl", "journal-3-answers.jsonl"])
def test_a_stored_journal_of_answers_resumes(tmp_path, sample):
    shutil.copy(DATA / "formats" / sample, tmp_path / "model.json.journal")
    result = play(first_offer, deals=DEALS[:1], evaluated={"out": tmp_path / "model.json"}, name="sample")
    assert result.records[0].transcript.exchanges[0].answer == "I take 3♥ onto 4♠."


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: play(lambda messages: {"content": "draw"}), "must be the model's text"),
        (lambda: play(first_offer, evaluated={"workers": 2}), "set its in_flight"),
        (lambda: play(first_offer, evaluated={"wrap": lambda env: env}), "takes no wrap"),
        (lambda: play(first_offer, evaluated={"keywords": {"illegal": "raise"}}), "illegal='ignore'"),
        (lambda: language.agent("gpt"), "ask must be a function"),
        (lambda: language.agent(first_offer, in_flight=0), "in_flight must be"),
        (lambda: language.agent(first_offer)([], []), "use an Episode"),
    ],
)
def test_bad_settings_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_the_example_with_a_stand_in_for_transformers(tmp_path, monkeypatch, capsys):
    def template(messages, **options):
        return {"input_ids": np.array([list(messages[0]["content"])])}

    def generate(input_ids, **options):
        """Its first answer is cut off."""
        calls.append(None)
        return np.array([[*input_ids[0], *offers_in("".join(input_ids[0]))[0].ljust(24 * (len(calls) == 1))]])

    calls, both = [], SimpleNamespace(apply_chat_template=template, generate=generate)
    both.encode, both.decode = (lambda text, **options: text), (lambda tokens, **options: "".join(tokens))
    loader = SimpleNamespace(from_pretrained=lambda name, **options: both)
    library = SimpleNamespace(AutoTokenizer=loader, AutoModelForCausalLM=loader, set_seed=int)
    monkeypatch.setitem(sys.modules, "transformers", library)
    monkeypatch.setattr(sys, "argv", ["language_model.py", "tiny", "1", "2"])
    monkeypatch.chdir(tmp_path)
    result = runpy.run_path(str(ROOT / "agents" / "examples" / "language_model.py"))["result"]
    assert (result.agent, result.conversations.calls, result.illegal_actions) == ("tiny", 2, 1)
    assert f"{24 + len(''.join(answers(result)))} written a game" in capsys.readouterr().out
