import copy
import json

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from dragon_env import Game, evaluate
from dragon_env.cli import main
from dragon_env.render import cards
from dragon_env.render.picture import MARK, SIZE, draw_game
from dragon_env.render.sprites import paste, sprite
from helpers import pick, run_python, shuffle_unseen
from plain import DECK, numbered_layout, replay


def marked(picture):
    return (np.asarray(picture) == MARK).all(axis=2)


def test_the_last_move_is_marked_and_no_unseen_card_shows(game, env_id):
    rng, layout = np.random.default_rng(0), numbered_layout(game, 20_000)
    env, twin = (gym.make(env_id, render_mode="rgb_array") for _ in range(2))
    _, info = env.reset(options={"layout": layout})
    frames = [env.render()]
    for _ in range(8):
        info = env.step(pick(rng, info["action_mask"]))[4] if info["action_mask"].any() else info
        frames.append(env.render())
    assert (frames[0].shape, frames[0].dtype) == ((SIZE[1], SIZE[0], 3), np.uint8)
    assert [marked(frame).any() for frame in frames] == [False] + [True] * 8
    moves = env.unwrapped.game().moves
    twin.reset(options={"layout": shuffle_unseen(rng, layout, replay(game, layout, moves).seen)})
    for move in moves:
        twin.step(move)
    assert (twin.render() == frames[-1]).all()


def test_a_sprite_is_laid_on_as_pillow_does_it():
    rng = np.random.default_rng(0)
    picture = Image.fromarray(rng.integers(256, size=(50, 70, 4), dtype=np.uint8))
    frame = rng.integers(256, size=(80, 90, 3), dtype=np.uint8)
    expected = Image.fromarray(frame).copy()
    for x, y in [(3, 5), (60, 70)]:  # the second hangs over the edge
        expected.paste(picture, (x, y), picture)
        paste(frame, sprite(lambda: picture), x, y)
    assert (frame == np.asarray(expected)).all()


def test_the_frame_is_around_the_pile_that_took_the_card():
    game = Game("dragon", 20_001)
    move = next(move for move in game.legal_moves() if move % 8 < 7)
    game.play(move)
    assert marked(draw_game(game)).nonzero()[1].mean() // (SIZE[0] / 7) == move % 8


def test_every_card_of_a_pile_of_30_shows_its_corner():
    picture = np.asarray(draw_game(Game.from_position("dragon", [DECK[:30], DECK[30:], [], [], [], [], []])))
    column = picture[:, 14 : 14 + cards.WIDTH]
    corners = {np.asarray(cards.face(card))[2:18, 8:50, :3].tobytes() for card in range(52)}
    shown = {column[y : y + 16, 8:50].tobytes() for y in range(SIZE[1])}
    assert (len(corners), len(corners & shown)) == (52, 30)


def test_batches_render_each_game():
    from dragon_env.sb3 import make_vec_env

    single = gym.make("KlondikeDraw1-v0", render_mode="rgb_array")
    envs = gym.make_vec("KlondikeDraw1-v0", 2, render_mode="rgb_array")
    venv = make_vec_env("klondike1", 2, seed=0, render_mode="rgb_array")
    single.reset(seed=1), envs.reset(seed=0), venv.reset()
    assert (envs.render()[1] == single.render()).all()
    assert (venv.get_images()[1] == single.render()).all()
    assert venv.render().ndim == 3


def test_human_mode_opens_a_window_and_can_be_copied():
    env = gym.make("DragonSolitaire-v0", render_mode="human")
    env.reset(seed=0)
    env.step(416)
    import pygame

    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert (shown == np.asarray(draw_game(env.unwrapped.game()))).all()
    assert copy.deepcopy(env).unwrapped.game().moves == [416]
    env.close()
    assert not pygame.display.get_init()


def test_record_video(tmp_path):
    code = f"""
import gymnasium as gym
env = gym.make("dragon_env:DragonSolitaire-v0", render_mode="rgb_array")
env = gym.wrappers.RecordVideo(env, {str(tmp_path)!r})
env.reset(seed=0), env.step(416), env.close()
from moviepy import VideoFileClip
print(VideoFileClip({str(tmp_path / "rl-video-episode-0.mp4")!r}).size)
"""
    assert json.loads(run_python("-c", code).splitlines()[-1]) == list(SIZE)


def test_drawing_libraries_load_only_to_draw():
    code = (
        "import sys, gymnasium as g; g.make('dragon_env:DragonSolitaire-v0', render_mode='rgb_array').reset()"
    )
    assert run_python("-c", code + "; print({'PIL', 'pygame', 'torch'} & sys.modules.keys())") == "set()\n"


@pytest.mark.parametrize("as_gif", [True, False])
def test_watch(tmp_path, capsys, as_gif):
    moves = evaluate("heuristic", "dragon", [20_000]).records[0].moves
    out = ["--gif", str(tmp_path / "game.gif")] if as_gif else []
    assert main(["watch", "--agent", "heuristic", "--deal", "20000", "--fps", "50", *out]) == 0
    assert f"after {len(moves)} moves" in capsys.readouterr().out
    if as_gif:
        with Image.open(tmp_path / "game.gif") as gif:
            assert gif.n_frames == len(moves) + 1
            game = Game("dragon", 20_000)
            for number, move in enumerate(moves, 1):
                game.play(move)
                gif.seek(number)
            # Each frame holds only what has changed, so the last shows any that was missed.
            assert (np.abs(np.asarray(gif.convert("RGB"), int) - draw_game(game)) > 64).mean() < 0.001


def test_watch_starts_before_the_move_that_is_named(tmp_path, capsys):
    record = evaluate("heuristic", "dragon", [20_000], out=tmp_path / "result.json").records[0]
    command = ["watch", str(tmp_path / "result.json"), "--gif", str(tmp_path / "game.gif"), "--move"]
    assert main([*command, str(len(record.moves) + 2)]) == 2
    assert "--move" in capsys.readouterr().err
    assert main([*command, str(len(record.moves) - 1)]) == 0
    game = record.replayed()
    game.undo(), game.undo()
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == 3
        assert marked(gif.convert("RGB"))[marked(draw_game(game))].all()
