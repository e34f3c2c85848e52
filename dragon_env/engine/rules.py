"""The table of games. A new variant is one more row."""

from dataclasses import dataclass

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES

RULES = np.dtype(
    [
        ("pile_sizes", np.int8, N_PILES),
        ("same_suit", np.bool_),
        ("kings_only", np.bool_),
        ("draw", np.int8),
        ("ordered_runs", np.bool_),
        ("face_down", np.int8),
    ]
)


@dataclass(frozen=True)
class Rules:
    """What sets one game apart from the others."""

    name: str
    env_id: str
    pile_sizes: tuple[int, ...]
    same_suit: bool
    """Piles build down in suit; otherwise in alternating colours."""
    kings_only: bool = False
    """An empty pile takes only a king; otherwise any card."""
    draw: int = 0
    """Cards turned by a draw. With 0, the left-over cards are a reserve."""

    @property
    def stock_size(self) -> int:
        """Cards left over after the deal: the stock or the reserve."""
        return N_CARDS - sum(self.pile_sizes)

    @property
    def face_down(self) -> tuple[int, ...]:
        """Face-down cards in each pile at the deal."""
        return tuple(min(pile, size - 1) for pile, size in enumerate(self.pile_sizes))

    @property
    def ordered_runs(self) -> bool:
        """Whether the face-up cards of a pile are always in order, as in Klondike."""
        return self.draw > 0 and sum(self.pile_sizes) - sum(self.face_down) == N_PILES

    @property
    def step_limit(self) -> int:
        """The step at which the registered environment cuts a game off."""
        return 1000 if self.draw else 500

    def record(self) -> tuple[object, ...]:
        """These rules as a value of the `RULES` dtype."""
        return (
            self.pile_sizes,
            self.same_suit,
            self.kings_only,
            self.draw,
            self.ordered_runs,
            sum(self.face_down),
        )


_KLONDIKE_PILES = (1, 2, 3, 4, 5, 6, 7)
GAMES = {
    rules.name: rules
    for rules in (
        Rules("dragon", "DragonSolitaire-v0", (7,) * 7, same_suit=True),
        Rules("dragon-full", "DragonSolitaireFull-v0", (8, 8, 8, 7, 7, 7, 7), same_suit=True),
        Rules("dragon-reserve7", "DragonSolitaireReserve7-v0", (7, 7, 7, 6, 6, 6, 6), same_suit=True),
        Rules("chinese", "ChineseSolitaire-v0", (7,) * 7, same_suit=False),
        Rules("klondike1", "KlondikeDraw1-v0", _KLONDIKE_PILES, same_suit=False, kings_only=True, draw=1),
        Rules("klondike3", "KlondikeDraw3-v0", _KLONDIKE_PILES, same_suit=False, kings_only=True, draw=3),
    )
}


def find_rules(game: str) -> Rules:
    """The rules of a game, by its name or its Gymnasium id."""
    for rules in GAMES.values():
        if isinstance(game, str) and game.strip().lower() in (rules.name, rules.env_id.lower()):
            return rules
    raise ValueError(f"unknown game {game!r:.60}: choose from {', '.join(GAMES)}")
