"""The page without its server."""

import pytest
from playwright.sync_api import expect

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
