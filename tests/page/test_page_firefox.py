"""What most differs between browsers, in Firefox: touch, focus, storage, workers and the offline copy."""

import pytest

from firefox import started
from host import static_host
from player import LINK, after, find_browser, name

MOVE = next(move for move in after([]).legal_moves() if move % 8 < 7)
CARD = f'[aria-label^="{name(MOVE // 8)},"]'


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with started(
        find_browser("FIREFOX", "firefox-esr", "firefox"), tmp_path_factory.mktemp("firefox")
    ) as one:
        yield one


@pytest.fixture
def host():
    """A new port, so nothing is stored for it."""
    with static_host() as host:
        yield host


@pytest.mark.parametrize(("kind", "size"), [("touch", (360, 640)), ("mouse", (640, 360))])
def test_taps_drags_and_dialogs(firefox, host, kind, size):
    firefox.visit(host.address + LINK, *size)
    firefox.stroke(firefox.point("[data-do=menu]"), kind=kind)
    firefox.wait_for("document.querySelector('#menu').open")
    firefox.stroke(firefox.point("nav [data-do=new]"), kind=kind)
    firefox.wait_for("!document.querySelector('#menu').open")
    x, y = firefox.point(CARD)
    firefox.stroke((x, y), (x + 8, y), kind=kind)
    firefox.press("u")
    assert (firefox.text("#moves"), firefox.text("#spoken")) == ("0 moves", "Move undone.")
    firefox.stroke((x, y), (x + 20, y), (firefox.point(f".pile:nth-child({7 + MOVE % 8})")[0], y), kind=kind)
    firefox.stroke(firefox.point(".stock"), kind=kind)
    assert firefox.evaluate("JSON.parse(localStorage['dragon-solitaire-2']).hands[0].moves") == [MOVE, 416]


def test_a_drag_that_starts_upwards_on_a_board_that_scrolls(firefox, host):
    firefox.visit(host.address + LINK, 360, 640)
    firefox.evaluate("document.querySelector('main').style.height = '250px'")
    firefox.wait_for("document.querySelector('main').scrollHeight > 250")
    x, y = firefox.point(CARD)
    to = firefox.point(f".pile:nth-child({7 + MOVE % 8})")[0]
    firefox.stroke((x, y), (x, y - 20), (x, y - 40), (to, y - 40), (to, y))
    firefox.wait_for("document.querySelector('#moves').textContent === '1 move'")
    assert firefox.evaluate("JSON.parse(localStorage['dragon-solitaire-2']).hands[0].moves") == [MOVE]


def test_the_keyboard(firefox, host):
    firefox.visit(host.address + "?game=klondike3&deal=39")
    firefox.press("d", "ArrowRight", "d")
    top = name(after([416, 416], "klondike3", 39).table.waste[-1])
    assert firefox.evaluate("document.activeElement.ariaLabel") == f"{top}, waste"
    firefox.evaluate("document.querySelector('#game').focus()")
    firefox.press("d")
    assert firefox.text("#moves") == "3 moves"
    firefox.evaluate("document.querySelector('#undo').focus()")
    firefox.press("Enter", "Enter", "Enter")
    assert firefox.evaluate("document.activeElement.parentElement.id") == "board"


def test_a_hand_and_the_search_for_hints_outlast_a_host_that_hangs(firefox, host):
    firefox.visit(host.address + "index.html" + LINK)
    firefox.wait_for("navigator.serviceWorker.controller")
    firefox.press("d")
    host.awake.clear()
    firefox.visit(host.address + "index.html")
    assert firefox.text("#moves") == "1 move"
    found = firefox.evaluate("""import('./hand.js').then(({Hand}) => new Promise(done => {
        const {port1, port2} = new MessageChannel();
        const {positions, moves} = new Hand({game: 'dragon', deal: '20001', moves: []});
        port1.onmessage = ({data}) => done(data);
        new Worker('hint-worker.js', {type: 'module'}).postMessage({positions, moves}, [port2]);
    }))""")
    assert found[0] in after([]).legal_moves()
