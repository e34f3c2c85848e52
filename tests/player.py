"""Playing on the page as a person would: by what it shows and what it calls things."""

import datetime
import json
import os
import shutil
import time

from playwright.sync_api import expect

from dragon_env import Game
from helpers import needs

RANKS = ["ace", *map(str, range(2, 11)), "jack", "queen", "king"]
SUITS = ["clubs", "diamonds", "hearts", "spades"]
expect.set_options(timeout=60_000)  # a first answer from the server may have to compile

DEAL = 20_001
LINK = f"?game=dragon&deal={DEAL}"
KEY = "dragon-solitaire-2"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
SIDEWAYS = PHONE | {"viewport": {"width": 640, "height": 360}}
MODULES = """{...await import('./rules.js'), ...await import('./advice.js'), ...await import('./records.js'),
    ...await import('./games.js'), ...await import('./headway.js')}"""
FOLLOW_HINTS = """const positions = m.positionsOf({...given, moves: []}), moves = [];
    for (;;) {
        // For the first `advised` moves, a poor adviser names any legal one.
        const legal = moves.length < given.advised ? m.legalMoves(positions.at(-1)) : [];
        const advised = legal.length ? [[legal[(7 * moves.length) % legal.length]]] : [];
        const way = m.hint(positions, moves, advised);
        if (!Array.isArray(way) || moves.length === given.most) return [moves, way];
        positions.push(m.play(positions.at(-1), way[0]));
        moves.push(way[0]);
    }"""


def find_browser(variable, *names):
    """Browser tests take as long as all the others, so they run only when asked for."""
    path = os.environ.get(variable)
    if not path and os.environ.get("DRAGON_TEST_ALL"):
        path = next(filter(None, map(shutil.which, names)), None)
    needs(path, f"this test needs the path of {names[0]} in ${variable}")
    return path


def returns_to_a_position(game):
    """Whether a game has been twice at one position, with the same cards seen."""
    steps, earlier = [game], game.copy()
    for _ in game.moves:
        earlier.undo()
        steps.append(earlier.copy())
    return len({step.observation().tobytes() for step in steps}) < len(steps)


def after(moves, game="dragon", deal=DEAL):
    played = Game(game, deal)
    for move in moves:
        played.play(move)
    return played


def tapped(game, move):
    """The move that a tap on the same card makes, as the docs word it."""
    table, card = game.table, move // 8
    source = next((pile for pile, cards in enumerate(table.piles) if card in cards), -1)
    moves = [legal for legal in game.legal_moves() if legal // 8 == card]
    return min(moves, key=lambda m: (m % 8 != 7, m % 8 == 7 or not table.piles[m % 8], (m % 8 - source) % 7))


def takes_back(game):
    """The numbers of the moves that put the card of the last card move back, though that showed nothing."""
    played, found, left = Game(game.rules.name, game.deal), [], None

    def seat(card):
        pile = next((pile for pile in played.table.piles if card in pile), None)
        return card, pile and pile[: pile.index(card)][-1:]

    for number, move in enumerate(game.moves, 1):
        was, before = seat(move // 8), played.table
        played.play(move)
        if move != 416 and seat(move // 8) == left:
            found.append(number)
        if played.table.seen != before.seen or move // 8 in before.waste:
            left = None
        elif move != 416:
            left = was
    return found


def record_text(moves, game="dragon", deal=DEAL):
    return json.dumps({"format": "dragon-record", "game": game, "deal": str(deal), "moves": moves})


def stored(text, key=KEY):
    """For `before`: a browser that holds this text at the first visit."""
    return lambda page: page.add_init_script(f"localStorage[{key!r}] ??= {text!r}")


def at_time(day, hour=12, minute=0):
    """For `before`, or for a page: stop its calendar, some days after 30 December 2030 in UTC."""
    start = datetime.datetime(2030, 12, 30, hour, minute, tzinfo=datetime.timezone.utc)
    return lambda page: page.clock.set_fixed_time(start + datetime.timedelta(day))


def name(card):
    return f"{RANKS[card % 13]} of {SUITS[card // 13]}"


class Player:
    def __init__(self, page):
        self.page, self.status = page, page.locator("#status")
        self.touched_at = time.time()

    def card(self, card):
        return self.page.locator(f'#board [aria-label^="{name(card)},"]')

    def press(self, label):
        self.page.get_by_role("button", name=label).first.click()

    def choose(self, label):
        self.press("More")
        self.page.locator("#menu").get_by_role("button", name=label).click()

    def expect_moves(self, count):
        expect(self.page.locator("#moves")).to_have_text(f"{count} move{'s' * (count != 1)}")

    def shown(self):
        """Every card and place that the player can reach, by its label."""
        return sorted(
            self.page.locator("#board [aria-label]").evaluate_all("all => all.map(one => one.ariaLabel)")
        )

    def expect_position(self, game):
        table, labels = game.table, [label.split(", on ")[0] for label in self.shown()]
        piles = enumerate(zip(table.piles, table.face_down, strict=True), 1)
        face_up = {f"{name(card)}, pile {pile}" for pile, (cards, down) in piles for card in cards[down:]}
        assert {label for label in labels if ", pile" in label} == face_up

    def point(self, item):
        box = item.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + 8

    def tap(self, action, touch=False):
        point = self.point(self.page.locator(".stock") if action == 416 else self.card(action // 8))
        return self.stroke(point) if touch else self.page.mouse.click(*point)

    def drag(self, action, slot=0):
        if action == 416:
            return self.tap(action)
        card, to = divmod(action, 8)
        target = self.page.locator(".foundation").nth(slot) if to == 7 else self.page.locator(".pile").nth(to)
        self.page.mouse.move(*self.point(self.card(card)))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(target))
        self.page.mouse.up()

    def open_file(self, text):
        self.page.locator("#file").set_input_files(
            {"name": "game.json", "mimeType": "text/plain", "buffer": text.encode()}
        )

    def stroke(self, *points, pause=1.0):
        """One finger's way over the screen, dated `pause` seconds after the last, however slow the test."""
        screen = self.page.context.new_cdp_session(self.page)
        self.touched_at += pause
        steps = [
            ("touchMove" if at else "touchStart", [{"x": x, "y": y}]) for at, (x, y) in enumerate(points)
        ]
        for kind, touches in [*steps, ("touchEnd", [])]:
            self.touched_at += 0.02
            event = {"type": kind, "touchPoints": touches, "timestamp": self.touched_at}
            screen.send("Input.dispatchTouchEvent", event)
        screen.detach()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def rush(self, actions):
        """Many moves at once, by key events made in the page. It stops when the hand is won."""
        keys = [(None, "d") if one == 416 else (name(one // 8), "1234567f"[one % 8]) for one in actions]
        self.page.evaluate(
            """keys => keys.forEach(([card, key]) => {
                const target = card ? document.querySelector(`[aria-label^="${card},"]`) : document.body;
                target?.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
            })""",
            keys,
        )

    def follow_hints(self, most=1000):
        """Ask for a hint and tap what it lights up, until there is none. Returns what the page said."""
        return self.page.evaluate(
            """async (most) => {
                const [status, said] = [document.querySelector('#status'), []];
                while (said.length < most) {
                    await new Promise((done) => {
                        const watch = new MutationObserver(() => done(watch.disconnect()));
                        watch.observe(status, {childList: true});
                        document.querySelector('#hint').click();
                    });
                    said.push(status.textContent);
                    if (!status.textContent.startsWith('Hint')) break;
                    if (!document.querySelector('#stuck').hidden) throw new Error('a hint beside the bar');
                    document.querySelector('.hinted:not(.target)').click();
                }
                return said;
            }""",
            most,
        )

    def own_hints(self, game, deal, most=1000):
        """The moves that the page's own hints lead to, with no judge."""
        return self.run(FOLLOW_HINTS, {"game": game, "deal": str(deal), "most": most})[0]

    def run(self, body, given):
        """Run a script that has the page's modules in `m`."""
        return self.page.evaluate(f"async (given) => {{ const m = {MODULES}; {body} }}", given)

    def hold(self, path):
        """A list that fills with requests, which wait until the test answers them."""
        held = []
        self.page.route(f"**/api/{path}", lambda route: held.append(route))
        return held

    def wait_for(self, held, count):
        for _ in range(3000):
            if len(held) >= count:
                return
            self.page.wait_for_timeout(20)
        raise AssertionError(f"{len(held)} of {count} requests came")

    def follow(self, query):
        self.page.goto(self.page.url + query)

    def new_tab(self, query=""):
        page = self.page.context.new_page()
        page.goto(self.page.url + query)
        return Player(page)

    def table_rows(self, body):
        """The rows of a table among the statistics."""
        self.choose("Statistics")
        rows = [row.split("\t") for row in self.page.locator(f"#{body} tr").all_inner_texts()]
        self.keys("Escape")
        return {title: cells for title, *cells in rows}

    def saved(self):
        return json.loads(self.page.evaluate(f"localStorage[{KEY!r}]"))

    def saved_hand(self, game="dragon"):
        return next(hand for hand in self.saved()["hands"] if hand["game"] == game)
