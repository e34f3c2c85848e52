"""The page without its server."""

import shutil

import pytest
from playwright.sync_api import expect

from dragon_env.web.app import STATIC
from host import static_host
from player import LINK, after


def test_return_visits_to_a_host_that_redirects_then_hangs_and_then_is_gone(visit):
    with static_host() as host:
        player = visit("index.html" + LINK, address=host.address, service_workers="allow")
        player.page.wait_for_function("navigator.serviceWorker.controller")
        expect(player.page.locator("#coach-button")).to_be_hidden()
        player.tap(416)
        player.page.goto(host.address + "index.html")
        player.expect_moves(1)
        host.awake.clear()
        player.page.goto(host.address)
        player.expect_moves(1)
    for path in ("index.html", ""):
        player.page.goto(host.address + path)
        player.expect_moves(1)
    player.press("Undo")
    player.expect_position(after([]))


@pytest.mark.parametrize("adds_a_file", [False, True])
def test_the_offline_copy_follows_an_upgrade_of_the_site(visit, tmp_path, adds_a_file):
    site = shutil.copytree(STATIC, tmp_path / "site")

    def edit(file, old, new):
        (site / file).write_text((site / file).read_text("utf-8").replace(old, new, 1), "utf-8")

    def wait_for_copy(file):
        look = """file => {
            caches.match(file).then((copy) => copy?.text()).then((text) => (window[file] = text));
            return window[file]?.includes('Upgraded');
        }"""
        player.page.wait_for_function(look, arg=file, polling=50)

    with static_host(site) as host:
        player = visit(LINK, address=host.address, service_workers="allow")
        player.page.wait_for_function("navigator.serviceWorker.controller")
        player.tap(416)
        # A visit asks for neither index.html by that name, nor another theme's picture.
        changed = ["./", "index.html", "water.svg", "words.js"]
        edit("index.html", "<title>", "<title>Upgraded ")
        edit("water.svg", "</svg>", "<!-- Upgraded --></svg>")
        edit("words.js", '"Dragon"', '"Upgraded"')
        if adds_a_file:
            (site / "new.js").write_text("// Upgraded")
            edit("words.js", "import", 'import "./new.js";\nimport')
            edit("offline.js", '"./",', '"./", "new.js",')
            changed.append("new.js")
        player.page.reload()
        player.page.evaluate("navigator.serviceWorker.ready.then((found) => void found.update())")
        for file in changed:
            wait_for_copy(file)
        player.page.wait_for_function("navigator.serviceWorker.controller.state === 'activated'")
    for path in ("index.html", ""):
        player.page.goto(host.address + path)
        expect(player.page).to_have_title("Upgraded Dragon Solitaire")
        expect(player.page.locator("#game option").first).to_have_text("Upgraded")
        player.expect_moves(1)


@pytest.mark.parametrize("is_noticed", [True, False])
def test_the_agent_button_returns_with_the_server(visit, is_noticed):
    def before(page):
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        page.route("**/server.json", lambda route: route.abort())

    player = visit(LINK, before=before, served=True)
    button = player.page.locator("#coach-button")
    player.tap(416)
    expect(button).to_be_hidden()
    player.page.unroute("**/server.json")
    if is_noticed:
        player.page.context.set_offline(True)
        player.page.context.set_offline(False)
    else:
        player.page.clock.resume()
    button.click()
    expect(player.page.locator("#agent")).to_have_value("judge")
