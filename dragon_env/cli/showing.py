"""`dragon watch` and `dragon play`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dragon_env.cli import options
from dragon_env.cli.played import add_record_source, chosen_record
from dragon_env.engine.arguments import whole_number
from dragon_env.extras import needs_extra
from dragon_env.files import check_new, write_atomically
from dragon_env.formats.records import Record

_MOST_GIF_MOVES = 1200


def _pictures(record: Record, reveal: bool, skipped: int) -> Iterator[Any]:
    from dragon_env.render.picture import draw_game

    game = record.start(reveal)
    for move in record.moves[:skipped]:
        game.play(move)
    yield draw_game(game)
    for move in record.moves[skipped:]:
        game.play(move)
        yield draw_game(game)


def _watch(args: argparse.Namespace) -> None:
    """Show an agent playing a deal, or a recorded game, in a window or as a GIF."""
    if not 0.1 <= args.fps <= 50:
        raise ValueError(f"--fps must be from 0.1 to 50, not {args.fps}")
    if args.gif:
        check_new(args.gif)
    if args.file is None and args.agent is None:
        args.agent = "planner"
    record, _ = chosen_record(args)
    skipped = whole_number(args.move, "--move", 1, len(record.moves) + 1) - 1
    pictures = _pictures(record, args.reveal, skipped)
    outcome = f"{'won' if record.replayed().won else 'lost'} after {len(record.moves)} moves"
    print(f"{record.title()}: {outcome}", flush=True)
    if args.gif:
        from dragon_env.render.gif import gif

        whole_number(len(record.moves) - skipped, "the number of moves in a GIF", 0, _MOST_GIF_MOVES)
        write_atomically(args.gif, gif(pictures, args.fps))
        return
    from dragon_env.render.window import Window, has_screen

    if not has_screen():
        raise OSError("there is no screen to open a window on: save the game with --gif FILE")
    window = Window(record.title(), args.fps)
    for picture in pictures:
        window.show(picture)
        if window.closed:
            return
    window.fps = 10
    for _ in range(30):  # the last position stays for three seconds
        window.show(picture)
    window.close()


def _play(args: argparse.Namespace) -> None:
    """Serve the page to play on, with the agents and the solver behind it."""
    with needs_extra("play"):
        from dragon_env.web.serving import serve
    serve(args.host, whole_number(args.port, "--port", 0, 65535), open_browser=not args.no_browser)


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "watch", _watch)
    add_record_source(parser)
    parser.add_argument(
        "--move", type=int, default=1, metavar="N", help="start before move N, as dragon explain counts them"
    )
    parser.add_argument("--gif", type=Path, metavar="FILE", help="save a GIF and open no window")
    parser.add_argument("--fps", type=float, default=3, help="moves a second (default: 3)")
    parser.add_argument("--reveal", action="store_true", help="show you, not the agent, the hidden cards")

    parser = options.add_command(commands, "play", _play)
    parser.add_argument("--port", type=int, default=8417, help="(default: 8417; 0 takes any free one)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--no-browser", action="store_true", help="do not open the page")
