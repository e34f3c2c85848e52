"""The suite: games to train on, and games whose rules an agent has never seen. It is fixed for good.

benchmarks/choose_suite.py chose them, and docs/suite.md says how to read their names.
"""

from dragon_env.engine.rules import IN_SUITE, Rules


def _game(traits: str, pile_sizes: tuple[int, ...], face_down: tuple[int, ...]) -> Rules:
    building, empty, _, stock, _, ranks = traits.split("-")
    return Rules(
        f"suite.{traits}",
        f"Suite.{traits}-v0",
        pile_sizes,
        same_suit=building == "suit",
        kings_only=empty == "kings",
        draw=int(stock.removeprefix("draw")) if stock.startswith("draw") else 0,
        face_down=face_down,
        ranks=int(ranks),
    )


SPLITS = {
    "train": (
        _game("colour-any-heaps-none-flat-11", (7, 7, 6, 6, 6, 6, 6), (3, 3, 3, 3, 3, 3, 3)),
        _game("suit-any-runs-draw1-steps-13", (1, 2, 3, 4, 5, 6, 7), (0, 1, 2, 3, 4, 5, 6)),
        _game("colour-kings-runs-draw3-narrow-9", (4, 4, 4, 4, 4, 0, 0), (3, 3, 3, 3, 3, 0, 0)),
        _game("colour-kings-heaps-draw2-narrow-13", (6, 6, 6, 5, 5, 0, 0), (3, 3, 3, 2, 2, 0, 0)),
        _game("suit-any-runs-draw4-steps-11", (1, 2, 2, 4, 4, 5, 6), (0, 1, 1, 3, 3, 4, 5)),
        _game("colour-kings-heaps-reserve-flat-13", (7, 7, 7, 7, 7, 6, 6), (3, 3, 3, 3, 3, 3, 3)),
        _game("suit-any-heaps-none-narrow-9", (8, 7, 7, 7, 7, 0, 0), (4, 3, 3, 3, 3, 0, 0)),
        _game("suit-any-runs-draw2-steps-11", (1, 2, 2, 4, 4, 5, 6), (0, 1, 1, 3, 3, 4, 5)),
        _game("colour-kings-runs-draw4-steps-9", (1, 1, 2, 3, 4, 4, 5), (0, 0, 1, 2, 3, 3, 4)),
        _game("colour-kings-heaps-draw3-flat-13", (4, 4, 4, 4, 4, 4, 4), (2, 2, 2, 2, 2, 2, 2)),
        _game("suit-any-runs-draw1-narrow-11", (5, 5, 5, 5, 4, 0, 0), (4, 4, 4, 4, 3, 0, 0)),
        _game("colour-kings-heaps-reserve-narrow-11", (8, 8, 8, 8, 7, 0, 0), (4, 4, 4, 4, 3, 0, 0)),
        _game("suit-any-heaps-reserve-steps-13", (2, 3, 5, 7, 8, 10, 12), (1, 1, 2, 3, 4, 5, 6)),
        _game("colour-kings-runs-draw3-flat-13", (4, 4, 4, 4, 4, 4, 4), (3, 3, 3, 3, 3, 3, 3)),
        _game("colour-kings-runs-draw4-narrow-9", (4, 4, 4, 4, 4, 0, 0), (3, 3, 3, 3, 3, 0, 0)),
        _game("suit-any-runs-draw2-narrow-11", (5, 5, 5, 5, 4, 0, 0), (4, 4, 4, 4, 3, 0, 0)),
        _game("colour-kings-heaps-none-flat-11", (7, 7, 6, 6, 6, 6, 6), (3, 3, 3, 3, 3, 3, 3)),
        _game("suit-any-heaps-draw4-steps-13", (1, 2, 3, 4, 5, 6, 7), (0, 1, 1, 2, 2, 3, 3)),
        _game("colour-kings-runs-draw3-steps-9", (1, 1, 2, 3, 4, 4, 5), (0, 0, 1, 2, 3, 3, 4)),
        _game("suit-any-runs-draw1-narrow-13", (6, 6, 6, 5, 5, 0, 0), (5, 5, 5, 4, 4, 0, 0)),
        _game("colour-any-heaps-none-flat-13", (8, 8, 8, 7, 7, 7, 7), (4, 4, 4, 3, 3, 3, 3)),
        _game("colour-kings-runs-draw2-flat-11", (4, 4, 4, 3, 3, 3, 3), (3, 3, 3, 2, 2, 2, 2)),
        _game("colour-any-runs-reserve-narrow-9", (7, 6, 6, 6, 6, 0, 0), (6, 5, 5, 5, 5, 0, 0)),
        _game("suit-any-heaps-draw3-steps-13", (1, 2, 3, 4, 5, 6, 7), (0, 1, 1, 2, 2, 3, 3)),
        _game("colour-kings-heaps-none-narrow-9", (8, 7, 7, 7, 7, 0, 0), (4, 3, 3, 3, 3, 0, 0)),
        _game("colour-kings-heaps-reserve-steps-11", (1, 3, 4, 6, 7, 8, 10), (0, 1, 2, 3, 3, 4, 5)),
        _game("suit-any-runs-draw2-steps-13", (1, 2, 3, 4, 5, 6, 7), (0, 1, 2, 3, 4, 5, 6)),
        _game("suit-kings-heaps-draw3-narrow-11", (5, 5, 5, 5, 4, 0, 0), (2, 2, 2, 2, 2, 0, 0)),
        _game("colour-any-heaps-draw4-flat-13", (4, 4, 4, 4, 4, 4, 4), (2, 2, 2, 2, 2, 2, 2)),
        _game("suit-any-runs-draw3-steps-11", (1, 2, 2, 4, 4, 5, 6), (0, 1, 1, 3, 3, 4, 5)),
        _game("colour-kings-runs-draw4-flat-13", (4, 4, 4, 4, 4, 4, 4), (3, 3, 3, 3, 3, 3, 3)),
        _game("suit-any-heaps-draw2-narrow-13", (6, 6, 6, 5, 5, 0, 0), (3, 3, 3, 2, 2, 0, 0)),
    ),
    "test": (
        Rules("suite.yukon", "Suite.yukon-v0", (1, 6, 7, 8, 9, 10, 11), same_suit=False, kings_only=True),
        _game("suit-any-runs-draw4-narrow-9", (4, 4, 4, 4, 4, 0, 0), (3, 3, 3, 3, 3, 0, 0)),
        _game("colour-any-runs-draw3-flat-11", (4, 4, 4, 3, 3, 3, 3), (3, 3, 3, 2, 2, 2, 2)),
        _game("suit-kings-heaps-draw2-steps-13", (1, 2, 3, 4, 5, 6, 7), (0, 1, 1, 2, 2, 3, 3)),
        _game("suit-any-heaps-reserve-narrow-11", (8, 8, 8, 8, 7, 0, 0), (4, 4, 4, 4, 3, 0, 0)),
        _game("colour-kings-runs-reserve-flat-9", (5, 5, 5, 4, 4, 4, 4), (4, 4, 4, 3, 3, 3, 3)),
        _game("colour-kings-runs-draw1-narrow-13", (6, 6, 6, 5, 5, 0, 0), (5, 5, 5, 4, 4, 0, 0)),
        _game("suit-any-heaps-draw4-flat-11", (4, 4, 4, 3, 3, 3, 3), (2, 2, 2, 1, 1, 1, 1)),
    ),
}
IN_SUITE.update((rules.name, rules) for games in SPLITS.values() for rules in games)


def suite(split: str) -> list[Rules]:
    """The suite's games to `"train"` on, or those to `"test"` on, which must not be trained or tuned on."""
    if not isinstance(split, str) or split not in SPLITS:
        raise ValueError(f"the suite's splits are 'train' and 'test', not {split!r:.40}")
    return list(SPLITS[split])
