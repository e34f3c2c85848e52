"""Recent hands, statistics and streaks: nothing is lost, and nothing counts twice."""

import dataclasses
import json
import random

import pytest
from playwright.sync_api import expect

from dragon_env import Game, solve
from helpers import DATA
from player import DEAL, KEY, LINK, after, at_time, record_text, stored

KEY_1 = "dragon-solitaire"
SEEDED_DEALS = """crypto.getRandomValues = (bits) =>
    bits.fill(BigInt(localStorage.draws = Number(localStorage.draws ?? 0) + 1))"""


def win(player, game="dragon"):
    hand = player.saved_hand(game)
    player.rush(solve(after(hand["moves"], game, int(hand["deal"]))).actions)
    assert player.saved_hand(game)["won"]


def test_a_hand_is_put_aside_and_outlasts_a_link_a_restart_and_a_new_deal(visit):
    player = visit(LINK)
    player.tap(416)
    player.follow("?game=dragon&deal=7")
    expect(player.status).to_contain_text("Your hand of 1 move is put aside")
    for command in (lambda: player.choose("Restart"), lambda: player.press("New")):
        player.tap(416)
        command()
        expect(player.status).to_contain_text("put aside")
    player.choose("Recent hands")
    listed = ["(in play)", "Deal 7: 1 move", "Deal 7: 1 move", f"Deal {DEAL}: 1 move"]
    expect(player.page.locator("#hands button")).to_contain_text(listed)
    player.press(f"Deal {DEAL}")
    player.expect_position(after([416]))
    assert player.table_rows("totals")["Dragon"] == ["2", "0", "0%"]


def test_the_list_keeps_fifty_hands_and_each_games_latest(visit):
    player = visit("?game=chinese&deal=1")
    player.tap(416)
    player.follow(LINK)
    player.page.evaluate("""() => { for (let hand = 0; hand < 52; hand++) {
        document.querySelector('.stock').click();
        document.querySelector('[data-do=new]').click();
    } }""")
    kept = [(hand["game"], hand["moves"]) for hand in player.saved()["hands"]]
    assert kept == [("dragon", []), *[("dragon", [416])] * 50, ("chinese", [416])]
    player.follow(LINK)
    player.tap(416)
    assert player.table_rows("totals")["Dragon"][0] == "52"


def test_two_tries_at_a_deal_win_it_once(visit):
    player = visit(LINK)
    player.rush(solve(after([])).actions[:1])
    player.choose("Restart")
    win(player)
    player.choose("Recent hands")
    player.press(": 1 move")
    win(player)
    assert player.table_rows("totals")["Dragon"] == ["1", "1", "100%"]


def assisted(visit):
    """A player whose agent has made the first move."""
    player, line = visit(LINK, served=True), solve(after([])).actions
    player.page.route("**/api/agents/*", lambda route: route.fulfill(json={"actions": line}))
    player.press("Agent")
    expect(player.page.locator("#coach-note")).to_be_visible()
    expect(player.page.locator("#assisted")).to_be_hidden()
    player.press("Step")
    expect(player.page.locator("#assisted")).to_be_visible()
    return player


def test_a_hand_that_an_agent_began_is_played_once_the_player_moves_but_is_not_won(visit):
    player = assisted(visit)
    player.press("Agent")
    assert player.table_rows("totals")["Dragon"] == ["0", "0", "\N{EN DASH}"]
    win(player)
    expect(player.page.locator("#won-helped")).to_be_visible()
    assert player.table_rows("totals")["Dragon"] == ["1", "0", "0%"]


@pytest.mark.parametrize("way", ["restart", "undo", "review"])
def test_every_way_back_to_move_0_makes_the_hand_the_players_again(visit, way):
    player = assisted(visit)
    if way == "restart":
        player.choose("Restart")
    elif way == "undo":
        player.keys("u", "r")
        expect(player.page.locator("#assisted")).to_be_visible()  # it is still the agent's move
        player.keys("u")
    else:
        player.choose("Review this hand")
        player.press("Previous move")
        player.press("Play from here")
    expect(player.page.locator("#assisted")).to_be_hidden()
    win(player)
    assert player.table_rows("totals")["Dragon"] == ["1", "1", "100%"]


def test_a_won_deal_is_dealt_again_and_recent_hands_say_whose_win_it_was(visit):
    player = visit(LINK)
    win(player)
    player.keys("Escape")
    player.page.reload()
    expect(player.status).to_contain_text("This hand is won.")
    player.follow(LINK)
    expect(player.status).to_contain_text("You have won this deal before.")
    player.expect_position(after([]))
    player.open_file(record_text(solve(after([])).actions))
    player.press("Next move")
    player.press("Play from here")
    expect(player.status).to_contain_text("This hand is assisted")
    win(player)
    player.follow(LINK)
    expect(player.status).to_contain_text("An assisted hand has won this deal before.")
    player.choose("Recent hands")
    titles = ["Dragon (in play)", "Dragon (won, assisted)", "Dragon (won)"]
    expect(player.page.locator("#hands strong")).to_have_text(titles)


@pytest.mark.parametrize("link", ["?game=dragon&deal=7", "?game=chinese&deal=7", "?game=chinese"])
def test_a_glance_at_a_link_leaves_the_hand_to_come_back_to(visit, link):
    player = visit(LINK)
    player.tap(416)
    friends = player.new_tab(link)
    shown = friends.shown()
    friends.page.reload()
    assert friends.shown() == shown
    friends.choose("Recent hands")
    expect(friends.page.locator("#hands button")).to_contain_text(["(in play)", f"Deal {DEAL}"])
    friends.keys("Escape")
    for bookmark in ("", "?game=dragon"):
        player.new_tab(bookmark).expect_position(after([416]))
    friends.tap(416)
    player.page.wait_for_function(f"JSON.parse(localStorage[{KEY!r}]).hands.length === 2")
    assert player.new_tab().shown() == friends.shown()


def test_a_win_from_the_start_of_a_record_stands(visit):
    player = visit()
    player.open_file(record_text(solve(after([])).actions))
    player.press("Play from here")
    win(player)
    expect(player.page.locator("#won")).to_be_visible()
    expect(player.page.locator("#won-helped")).to_be_hidden()
    assert player.table_rows("totals")["Dragon"] == ["1", "1", "100%"]


def test_a_closed_banner_stays_closed_until_the_next_win(visit):
    player = visit(LINK)
    win(player)
    other, banner = player.new_tab(), player.page.locator("#won")
    banner.get_by_role("button", name="Close").click()
    expect(other.page.locator("#won")).to_be_hidden()
    for leave_and_return in (
        lambda: (player.choose("Review this hand"), player.press("Back to my hand")),
        lambda: [player.page.select_option("#game", game) for game in ("chinese", "dragon")],
        player.page.reload,
    ):
        leave_and_return()
        player.expect_moves(len(player.saved_hand()["moves"]))
        expect(banner).to_be_hidden(timeout=1)
    player.press("Undo")
    win(player)
    expect(banner).to_be_visible()


def lagging(player):
    """From now on, this tab reads only its own writes, as if those of others were slow to reach it."""
    player.page.evaluate(f"""() => {{
        const {{getItem, setItem}} = Storage.prototype;
        let seen = localStorage[{KEY!r}];
        Storage.prototype.getItem = function (key) {{
            return key === {KEY!r} ? seen : getItem.call(this, key);
        }};
        Storage.prototype.setItem = function (key, text) {{
            if (key === {KEY!r}) seen = text;
            setItem.call(this, key, text);
        }};
    }}""")


@pytest.mark.parametrize(("link", "deals"), [("", 1), ("?game=dragon&deal=7", 2)])
def test_no_move_is_lost_to_a_tab_that_writes_before_it_has_seen_it(visit, link, deals):
    player, move = visit(LINK), after([]).legal_moves()[0]
    other = player.new_tab(link)
    lagging(other)
    player.drag(move)
    other.page.wait_for_function(f"localStorage[{KEY!r}].includes('[{move}]')")
    other.tap(416)
    player.page.wait_for_function(f"['[416]', '[{move}]'].every(one => localStorage[{KEY!r}].includes(one))")
    assert sorted(hand["moves"] for hand in player.saved()["hands"]) == [[move], [416]]
    assert player.table_rows("totals")["Dragon"][0] == str(deals)
    player.page.reload()
    player.expect_position(after([move]))


def test_two_tabs_show_two_games_or_keep_in_step_on_one(visit):
    player = visit(LINK)
    other = player.new_tab()
    other.tap(416)
    player.expect_moves(1)
    other.page.select_option("#game", "klondike1")
    other.keys("d", "d")
    player.page.reload()
    player.expect_position(after([416]))
    other.page.reload()
    other.expect_moves(2)


def test_a_tab_that_missed_anothers_moves_does_not_write_over_them(visit):
    deaf = "addEventListener('storage', (event) => event.stopImmediatePropagation())"
    player, move = visit(LINK, before=lambda page: page.add_init_script(deaf)), after([]).legal_moves()[0]
    player.new_tab().tap(416)
    player.page.wait_for_function(f"localStorage[{KEY!r}].includes('[416]')")
    player.drag(move)
    assert [hand["moves"] for hand in player.saved()["hands"]] == [[move], [416]]
    assert player.table_rows("totals")["Dragon"][0] == "1"


def test_the_streak_counts_deals_won_with_days_played_beside_it(visit):
    player, deals = visit("?game=chinese", before=at_time(0), timezone_id="UTC"), []
    for day, wins, streak in (
        (0, True, "1"),
        (1, True, "2"),
        (2, False, "2"),
        (3, False, ""),
        (5, True, "1"),
    ):
        at_time(day)(player.page)
        player.press("Daily")
        if wins:
            win(player, "chinese")
        else:
            player.tap(416)
        expect(player.page.locator("#streak")).to_have_text(streak)
        deals.append(player.saved_hand("chinese")["deal"])
    assert player.table_rows("streaks") == {"Won": ["1", "2"], "Played": ["1", "4"]}
    assert len(set(deals)) == 5

    friend = visit(f"?game=chinese&deal={deals[0]}", before=at_time(0), timezone_id="Europe/Paris")
    expect(friend.page.locator("#deal")).to_have_text("Daily deal, 2030-12-30")
    win(friend, "chinese")
    at_time(1, 22, 59)(friend.page)
    friend.press("Daily")
    at_time(1, 23, 1)(friend.page)  # just past midnight there
    win(friend, "chinese")
    assert friend.table_rows("streaks") == {"Won": ["2", "2"], "Played": ["2", "2"]}


def test_tomorrows_deal_won_early_keeps_the_streak(visit):
    tomorrow = visit("?game=chinese", before=at_time(1), timezone_id="UTC")
    tomorrow.press("Daily")
    won = {"version": 2, "statistics": {"daysWon": ["2030-12-28", "2030-12-29"]}}
    player = visit(
        f"?game=chinese&deal={tomorrow.saved_hand('chinese')['deal']}",
        before=lambda page: (at_time(0)(page), stored(json.dumps(won))(page)),
        timezone_id="UTC",
    )
    win(player, "chinese")
    expect(player.page.locator("#streak")).to_have_text("2")
    player.press("Daily")
    win(player, "chinese")
    expect(player.page.locator("#streak")).to_have_text("4")


@dataclasses.dataclass(eq=False)
class Hand:
    game: str
    deal: str
    moves: list = dataclasses.field(default_factory=list)
    helped: bool = False

    def replayed(self):
        return after(self.moves, self.game, int(self.deal))


class Walk:
    """A player with two tabs, who keeps their own account of every hand."""

    def __init__(self, player, seed):
        self.rng, self.day, self.tab = random.Random(seed), 0, player
        self.hands = [Hand("dragon", str(DEAL))]  # the latest first
        self.showing = dict.fromkeys([player, player.new_tab()], self.hands[0])
        self.played, self.won = set(), set()

    @property
    def hand(self):
        return self.showing[self.tab]

    def show(self, hand):
        self.showing[self.tab] = hand
        self.hands = [hand, *(one for one in self.hands if one is not hand)]

    def glance(self, hand):
        """It is not saved as the latest in the place of a hand under way."""
        latest = [self.hands[0], *[one for one in self.hands if one.game == hand.game][:1]]
        if any(one.moves and not one.replayed().won for one in latest):
            self.showing[self.tab] = hand
        else:
            self.show(hand)

    def hand_of(self, game, deal):
        """An unplayed hand is kept only while it is its game's latest."""
        of_game = [one for one in self.hands if one.game == game]
        kept = (one for one in of_game if one.deal == deal and (one.moves or one is of_game[0]))
        latest = next(kept, None)
        return latest if latest and not latest.replayed().won else Hand(game, deal)

    def make(self, moves):
        hand = self.hand
        if moves:
            self.tab.rush(moves)
            finished = self.tab.saved()["hands"][0]
            hand.moves = finished["moves"] if finished["won"] else hand.moves + moves
            self.show(hand)
            self.played.add((hand.game, hand.deal))
            self.won |= {(hand.game, hand.deal)} if hand.replayed().won and not hand.helped else set()

    def move(self):
        legal = self.hand.replayed().legal_moves()
        self.make(self.rng.sample(legal, min(len(legal), 1)))

    def win(self):
        self.make(solve(self.hand.replayed(), 2000).actions)

    def link(self):
        game, deal = self.rng.choice(["dragon", "chinese"]), str(DEAL + self.rng.randrange(2))
        self.tab.follow(f"?game={game}&deal={deal}")
        self.glance(self.hand_of(game, deal))

    def new(self):
        self.tab.press("New")
        self.show(Hand(self.hand.game, self.tab.saved()["hands"][0]["deal"]))

    def restart(self):
        self.tab.choose("Restart")
        self.show(dataclasses.replace(self.hand, moves=[], helped=False))

    def daily(self):
        self.tab.press("Daily")
        self.show(self.hand_of(self.hand.game, self.tab.saved()["hands"][0]["deal"]))

    def record(self):
        moves = Game("dragon", DEAL).legal_moves()[:1]
        self.tab.open_file(record_text(moves))
        self.tab.press("Next move")
        if self.rng.random() < 0.5:
            return self.tab.press("Back to my hand")
        self.tab.press("Play from here")
        self.show(Hand("dragon", str(DEAL), moves, helped=True))

    def reload(self):
        self.tab.page.reload()
        self.glance(self.hand)

    def other_tab(self):
        text = self.tab.page.evaluate(f"localStorage[{KEY!r}]")
        self.tab = next(tab for tab in self.showing if tab is not self.tab)
        self.tab.page.wait_for_function(f"text => localStorage[{KEY!r}] === text", arg=text)

    def midnight(self):
        self.day += 1
        at_time(self.day, 0, 1)(self.tab.page)

    def check(self):
        self.tab.expect_moves(len(self.hand.moves))
        saved = self.tab.saved()
        kept = [(one["game"], one["deal"], one["moves"]) for one in saved["hands"] if one["moves"]]
        assert kept == [(one.game, one.deal, one.moves) for one in self.hands if one.moves]
        for game, totals in saved["statistics"]["totals"].items():
            counts = [sum(one == game for one, _ in deals) for deals in (self.played, self.won)]
            assert [totals["played"], totals["won"]] == counts


def test_a_random_walk_loses_no_hand_and_counts_none_twice(visit):
    def before(page):
        at_time(0)(page)
        page.context.add_init_script(SEEDED_DEALS)

    walk = Walk(visit(LINK, before=before, timezone_id="UTC"), seed=0)
    commands = "move move move move win link new restart daily record reload other_tab other_tab midnight"
    for command in walk.rng.sample(commands.split() * 6, 84):
        getattr(walk, command)()
        walk.check()
    assert len(walk.played) > 5
    assert walk.won


STORED = {"version": 1, "theme": "forest", "statistics": {"dragon": {"played": 4, "won": 1}}}
ILLEGAL = {"id": "a", "game": "dragon", "deal": str(DEAL), "moves": [416, 416]}


@pytest.mark.parametrize(
    ("key", "values"),
    [
        (KEY_1, "{"),
        (KEY_1, STORED | {"hands": {"dragon": ILLEGAL}}),
        (KEY_1, STORED | {"streak": 7, "game": "constructor", "previous": {"game": "dragon", "moves": []}}),
        (KEY, None),
        (KEY, {"version": 3}),
        (KEY, {"version": 2, "hands": [7, ILLEGAL], "statistics": {"totals": STORED["statistics"]}}),
    ],
)
def test_damaged_storage_is_set_aside(visit, key, values):
    text = values if isinstance(values, str) else json.dumps(values)
    player = visit(LINK, before=stored(text, key))
    expect(player.status).to_contain_text("could not be read")
    player.tap(416)
    player.expect_moves(1)
    assert player.page.evaluate(f"localStorage['{key}-unread']") == text
    assert player.saved()["statistics"]["totals"]["dragon"]["played"] == (5 if "played" in text else 1)


def test_without_storage(visit):
    script = """for (const name of ['localStorage', 'sessionStorage'])
        Object.defineProperty(window, name, {get() { throw new Error('denied') }})"""
    player = visit(LINK, before=lambda page: page.add_init_script(script))
    player.tap(416)
    expect(player.status).to_contain_text("not saving")
    player.press("New")
    player.choose("Recent hands")
    player.press(f"Deal {DEAL}")
    player.expect_position(after([416]))


@pytest.mark.parametrize("sample", ["page-1.json", "page-1-played.json"])
def test_version_1_opens_whole_and_only_once(visit, sample):
    text = (DATA / "formats" / sample).read_text()
    old, player = json.loads(text), visit(before=stored(text, KEY_1))
    player.page.reload()
    hand = old["hands"][old["game"]]
    player.expect_position(after(hand["moves"], hand["game"], int(hand["deal"])))
    expect(player.page.locator("html")).to_have_attribute("data-theme", old["theme"])

    def facts(hands):
        names = ("game", "deal", "layout", "moves", "slots", "daily", "automatic")
        return sorted(json.dumps([hand.get(name) for name in names]) for hand in hands)

    assert facts(player.saved()["hands"]) == facts([*old["hands"].values(), old["previous"]])
    assert len(player.saved()["statistics"]["daysPlayed"]) == old["streak"]["days"]
    assert player.table_rows("streaks")["Played"][1] == str(old["streak"]["best"])
    player.press("Undo")
    player.rush(hand["moves"][-1:])
    assert player.saved_hand(hand["game"])["moves"] == hand["moves"]
    assert player.saved()["statistics"]["totals"] == old["statistics"]
    assert player.page.evaluate(f"localStorage[{KEY_1!r}]") == text


@pytest.mark.parametrize("sample", ["page-2.json", "page-2-tabs.json"])
def test_version_2_opens_whole(visit, sample):
    text = (DATA / "formats" / sample).read_text()
    player, hand = visit(before=stored(text)), json.loads(text)["hands"][0]
    player.expect_position(after(hand["moves"], hand["game"], int(hand["deal"])))
    assert player.saved() == json.loads(text)
