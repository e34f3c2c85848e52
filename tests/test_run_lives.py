"""Whatever befalls a run, every budget that is printed is that of the weights that played."""

import errno
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import dragon_agents
from dragon_env import evaluate, report
from dragon_env.learning import Rollouts
from dragon_env.runs.identity import is_within
from dragon_env.toolkit import RunFolder, read_header

GAME = "dragon-mini"
TINY = {"learner": "fast-ppo", "envs": 4, "rollout_steps": 8, "batch_size": 32, "threads": 1, "eval_deals": 6}
BUDGETS = st.sampled_from([400, 900, 1500])
FAULTS = st.one_of(
    st.none(),
    st.tuples(st.sampled_from(["killed before", "killed after"]), st.just(""), st.integers(0, 8)),
    st.tuples(st.just("full"), st.sampled_from(["checkpoint", "best", "result"]), st.integers(0, 2)),
)


class Killed(BaseException):
    pass


class Life(RuleBasedStateMachine):
    """It counts the moves behind each network by watching the rollouts, and not from any file."""

    def __init__(self):
        super().__init__()
        self.room, self.patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
        self.stage, self.behind, self.fault = 0, {}, None
        play, learn, replace = Rollouts.play, Rollouts.learn, Path.replace

        def watched_play(rollouts, *arguments, **keywords):
            self.played = play(rollouts, *arguments, **keywords)
            return self.played

        def watched_learn(rollouts, *arguments):
            before = self.behind.get(rollouts.network.weights.identity.weights_digest, 0)
            measures = learn(rollouts, *arguments)
            self.behind[rollouts.network.weights.identity.weights_digest] = before + self.played.moves
            return measures

        def faulty_replace(partial, path):
            kind, name, spared = self.fault or (None, "", 1)
            if kind and path.name.startswith(name):
                self.fault = kind, name, spared - 1
                if spared <= 0:
                    if kind == "killed after":
                        replace(partial, path)
                    raise OSError(errno.ENOSPC, "full") if kind == "full" else Killed
            return replace(partial, path)

        self.patch.setattr(Rollouts, "play", watched_play)
        self.patch.setattr(Rollouts, "learn", watched_learn)
        self.patch.setattr(Path, "replace", faulty_replace)
        self.patch.setattr("dragon_agents.curve.learning_curve", lambda _: b"")

    def teardown(self):
        self.patch.undo()
        self.room.cleanup()

    @property
    def run(self):
        return RunFolder(Path(self.room.name) / str(self.stage))

    def attempt(self, work, fault):
        self.fault = fault
        try:
            work()
        except (Killed, OSError):
            assert fault
        except ValueError as error:
            assert "has already trained for" in str(error)  # noqa: PT017
        else:
            assert self.run.record.exists()
        self.fault = None

    def begin(self, budget, fault, prune=False):
        self.asked = {budget}
        given = dragon_agents.Settings(GAME, budget=budget, eval_every=250, **self.terms)
        self.attempt(
            lambda: dragon_agents.train(
                given, self.run.path, on_evaluation=lambda moves, _: not (prune and moves)
            ),
            fault,
        )

    @initialize(seed=st.integers(0, 5), budget=BUDGETS, fault=FAULTS, prune=st.booleans())
    def start(self, seed, budget, fault, prune):
        self.terms, self.earlier = TINY | {"seed": seed, "learning_rate": 0.1}, 0
        self.begin(budget, fault, prune)

    @precondition(lambda self: self.run.best.exists())
    @rule(budget=BUDGETS, fault=FAULTS)
    def start_a_later_stage(self, budget, fault):
        self.earlier = read_header(self.run.best).identity.training_moves
        self.terms |= {"init": str(self.run)}
        self.stage += 1
        self.begin(budget, fault)

    @rule(budget=st.none() | BUDGETS, fault=FAULTS)
    def resume_or_lengthen(self, budget, fault):
        if not self.run.checkpoint.exists():
            return self.begin(budget or 400, fault)
        self.asked.add(budget or min(self.asked))
        given = {"budget": budget} if budget else {}
        return self.attempt(lambda: dragon_agents.resume(self.run.path, **given), fault)

    @invariant()
    def every_budget_is_of_the_weights_that_played(self):
        if not self.run.weights.exists():
            return
        result, alone = (evaluate(source, GAME, 1) for source in (self.run.path, self.run.weights))
        assert (result.budget, result.training_moves) == (alone.budget, alone.training_moves)
        assert self.behind.get(result.weights_digest, 0) <= result.training_moves <= result.budget
        assert result.budget in {result.training_moves, *(self.earlier + budget for budget in self.asked)}
        latest = read_header(self.run.checkpoint).identity
        assert result.training_moves <= latest.training_moves
        if not self.stage:
            assert latest.training_moves == self.behind.get(latest.weights_digest, 0)
        sources = [result]
        if self.run.record.exists():
            self.run.test.unlink(missing_ok=True)
            evaluate(self.run.path, GAME, 1, out=self.run.test)
            sources.append(self.run.path)
        for source in sources:
            (row,) = report({"mine": [source]}, baselines=[]).rows
            assert row.steps == result.training_moves
            marked = any("stopped" in reason for reason in row.outside_protocol)
            assert marked != is_within(result.training_moves, result.budget)


TestLife = Life.TestCase
TestLife.settings = settings(
    max_examples=8, stateful_step_count=6, derandomize=True, deadline=None, database=None
)
