"""A game as an environment for training a model, in the shape of TRL's `environment_factory`."""

import secrets
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from dragon_env.engine.arguments import check_choice
from dragon_env.engine.deals import check_seed, training_deal
from dragon_env.engine.game import Game
from dragon_env.engine.rules import Rules
from dragon_env.judge.judge import Judge
from dragon_env.language.conversation import Conversation
from dragon_env.language.terms import Terms


class Episode:
    """One game at a time, as a conversation. docs/language.md explains the rewards.

    `offers` and the limits are as for `agent`, and `keywords` override those that a model plays under.
    `judge` is a judge of your own, for `reward="judge"`.

    TRL offers every public method but `reset` and `get_reward` to the model, so `move` must stay alone.
    """

    def __init__(
        self,
        game: str | Rules = "dragon",
        *,
        keywords: Mapping[str, Any] | None = None,
        offers: bool = True,
        answer_limit: int | None = None,
        illegal_limit: int | None = None,
        reward: str = "win",
        judge: Any = None,
    ) -> None:
        self._terms = Terms.parse(game, keywords, offers, answer_limit, illegal_limit)
        check_choice("reward", reward, ("win", "judge"))
        if reward == "win" and judge is not None:
            raise ValueError('judge only serves reward="judge": give that too, or leave it out')
        if reward == "judge" and self._terms.keywords.reveal:
            raise ValueError('reward="judge" values fair play only, and reveal=True shows every card')
        self._judge = Judge.load(self._terms.rules, judge) if reward == "judge" else None
        self._conversation: Conversation | None = None
        self._gain = self._most_progress = 0.0

    def reset(self, /, deal: int | None = None, seed: int | None = None, **row: Any) -> str:
        """Start a game, and return the rules, the table and the moves on offer.

        It is the `deal` of that number, or else a training deal: the first of the `seed`, or a random one.
        TRL passes a whole row of its dataset, so any other keyword is let through.
        """
        if deal is not None and seed is not None:
            raise ValueError("give either a deal or a seed")
        if deal is None:
            seed = secrets.randbits(64) if seed is None else check_seed(seed)
            deal = int(training_deal(np.uint64(seed), np.uint64(0)))
        self._conversation = Conversation(self._terms, Game(self._terms.rules, deal))
        self._gain, self._most_progress = 0.0, self._conversation.batch.states().progress.item()
        return self._conversation.messages(history=0)[0]["content"]

    def move(self, move: str) -> str:
        """Make one move in the game of solitaire. Call it for every move, until the game is over.

        Args:
            move: The move in words, such as "9♦ onto 10♦" or "9♦ to its foundation", or "resign".

        Returns:
            The table after the move, or the reason why nothing moved.
        """
        if (conversation := self._conversation) is None:
            raise RuntimeError("call reset() first")
        if conversation.ending:
            return "The game is over, so nothing moved."
        # A model may fill in a tool's argument with a number or a list, and that is its own mistake.
        conversation.hear(move if isinstance(move, str | None) else repr(move))
        if self._judge is not None:
            self._add_gain(self._judge, conversation)
        return conversation.prompt

    def _add_gain(self, judge: Judge, conversation: Conversation) -> None:
        """New progress counts as much as the judge's estimate after it. So stopping early gains nothing."""
        state = conversation.batch.states()
        if (progress := state.progress.item()) > self._most_progress:
            decided = conversation.ending in ("won", "stuck")
            chance = float(self.won) if decided else judge.estimates(state.observe()).item()
            self._gain += (progress - self._most_progress) * chance
            self._most_progress = progress

    def get_reward(self) -> float:
        """The reward of the game so far, from 0 to 1."""
        return float(self.won) if self._judge is None else self._gain

    @property
    def ending(self) -> str | None:
        """How the game ended, or None while it goes on."""
        return None if self._conversation is None else self._conversation.ending

    @property
    def done(self) -> bool:
        """Whether the game has ended."""
        return self.ending is not None

    @property
    def won(self) -> bool:
        """Whether the game has ended in a win."""
        return self.ending == "won"

    @property
    def refusals(self) -> dict[str, int]:
        """The refused answers of this game, by kind."""
        exchanges = [] if self._conversation is None else self._conversation.exchanges
        return dict(Counter(one.refusal for one in exchanges if one.refusal))
