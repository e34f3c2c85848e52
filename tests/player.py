"""Playing on the page as a person would: by what it shows and what it calls things."""

from playwright.sync_api import expect

RANKS = ["ace", *map(str, range(2, 11)), "jack", "queen", "king"]
SUITS = ["clubs", "diamonds", "hearts", "spades"]
expect.set_options(timeout=60_000)  # a first answer from the server may have to compile


def name(card):
    return f"{RANKS[card % 13]} of {SUITS[card // 13]}"


class Player:
    def __init__(self, page):
        self.page, self.status = page, page.locator("#status")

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

    def _point(self, item):
        box = item.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + 8

    def tap(self, action, touch=False):
        point = self._point(self.page.locator(".stock") if action == 416 else self.card(action // 8))
        (self.page.touchscreen.tap if touch else self.page.mouse.click)(*point)

    def drag(self, action, slot=0):
        if action == 416:
            return self.tap(action)
        card, to = divmod(action, 8)
        target = self.page.locator(".foundation").nth(slot) if to == 7 else self.page.locator(".pile").nth(to)
        self.page.mouse.move(*self._point(self.card(card)))
        self.page.mouse.down()
        self.page.mouse.move(*self._point(target))
        self.page.mouse.up()

    def open_file(self, text):
        self.page.locator("#file").set_input_files(
            {"name": "game.json", "mimeType": "text/plain", "buffer": text.encode()}
        )

    def saved_hand(self, game="dragon"):
        return self.page.evaluate("JSON.parse(localStorage['dragon-solitaire'])")["hands"][game]
