"""What a file says beside its cards, in titles, comments and further JSON keys.

A remark is skipped only if it cannot change the game. One that names a game or a draw count must agree with
the game that is read, and one that speaks of other rules, or of another order of the cards, is refused.
"""

import functools
import re

from dragon_env.engine.rules import GAMES, IN_SUITE, SHIPPED

_COUNTS = {"one": 1, "single": 1, "two": 2, "three": 3, "triple": 3, "four": 4, "five": 5}
_COUNT = rf"(\d+|{'|'.join(_COUNTS)})s?\b"
_DRAW = re.compile(
    rf"\b(?:draw(?:s|n|ing)?(?: ?(?:count|size|mode|turns|cards?|number|by|of|in))*|deal count) {_COUNT}"
    r"(?: cards?)?|\b(?:turn|flip|klondike|dealt? by)(?: count)? (1|3|one|three)s?\b(?! \d)(?: cards?)?"
    rf"|\bdeal {_COUNT} cards?\b|\b(single|triple) draw\b"
    rf"|\b{_COUNT}(?: cards? (?:draw|turn|flip|deal|klondike)|(?: cards?)? at a time)\b"
)
_OUR_TITLE = re.compile(r"dragon(?: deal \d|, from a position|$)")
_NO_LIMIT = re.compile(
    r"(?:passes|re ?deals) (?:unlimited|infinite)|(?:unlimited|infinite) (?:passes|re ?deals)"
)
_OTHER_RULES = re.compile(
    r"\b(?:(?:max)?passes|(?:\d+|one|single|no|max) pass|pass (?:\d|limit|count)|re ?deals?|recycl\w+"
    r"|through the (?:deck|stock)|vegas|jokers?|(?:two|2|double) decks?|moves(?: played)? \d+ \d+"
    r"|(?:draw|turn) (?:1|3|one|three) (?:or |and |vs )?(?:1|3|one|three))\b"
)
# A game of the user's own may well have these rules or names.
_UNSHIPPED_RULES = re.compile(
    r"\b(?:yukon|spider(?:ette)?|scorpion|russian|free ?cells?|canfield|easthaven|westcliff|whitehead|agnes"
    r"|thoughtful|thumb and pouch|all (?:cards )?(?:are )?face up|any suit)\b"
)
_ORDERS = {
    "the top": r"top(?: cards?)? (?:first|to bottom|down|(?:is )?(?:on the )?left)|from (?:(?:the|its) )?top",
    "the bottom": r"bottom(?: cards?)? (?:first|to top|up)|from (?:(?:the|its) )?bottom",
    "rows": r"row by row|row wise|by rows?",
    "another order": r"reversed?|backwards?|upside down|right to left"
    r"|from (?:(?:the|its) )?(?:end|right|back)|last (?:card )?(?:is )?(?:drawn |dealt |out )?first",
}
_RULE_LABEL = re.compile(r"\b(?:draw|turn|flip|pass|rule|variant|mode|max|limit|build|suit|king|space)s?\b")
_TABLE_LABEL = re.compile(
    r"\b(?:stock|talon|reserve|waste|discard|foundation|pile|tableau|cell|face|hidden|order|direction"
    r"|card|deck|size)s?\b"
)
_HARMLESS_LABEL = re.compile(
    r"\b(?:title|name|id|index|number|deal|seed|game|solitaire|klondike|dragon|label|tag|split|version"
    r"|note|comment|remark|description|author|by|player|agent|source|file|url|https?|sep|page|total"
    r"|date|time|timestamp|created|exported|generated|saved|second|difficulty|score|reward"
    r"|winnable|solvable|solved|won|result|verdict|status|solver|solution|action|move|step|node|state)s?\b"
)
_SETTING = re.compile(r"\W*(?P<label>[^\W\d]+(?:[ -][^\W\d]+){0,3}) ?[:=] ?(?P<value>.*)")


def _words(text: str) -> str:
    """In lower case and parted by single spaces, so that `DrawCount=3` is `draw count 3`."""
    text = re.sub(r"(?<!\d)\d+(?:[-/.]\d+){2}", " date ", re.sub(r"#(?=\d)", " number ", text))
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def named_games(text: str) -> list[str]:
    """By name or id. "Dragon" alone may stand for any of its variants, except in a title that we print."""
    games = (*IN_SUITE.values(), *GAMES.values())
    names = {_words(name): rules.name for rules in games for name in (rules.name, rules.env_id)}
    longest_first = "|".join(sorted(names, key=len, reverse=True))
    found = re.findall(rf"\b(?:{longest_first})\b", _words(text))
    return [names[words] for words in found if words != "dragon" or _OUR_TITLE.match(text)]


def _draw_counts(words: str) -> list[int]:
    counts = ("".join(groups) for groups in _DRAW.findall(words))
    return [_COUNTS.get(count) or int(count[:9]) for count in counts]


def is_draw_count(text: str) -> bool:
    """Whether this says how many cards a draw turns, and nothing else."""
    return bool(_DRAW.fullmatch(_words(text)))


def game_by_draw(text: str) -> str | None:
    """The Klondike that a draw count stands for, alone or beside that word."""
    if is_draw_count(text) or "klondike" in text.lower():
        return next(filter(SHIPPED.__contains__, (f"klondike{n}" for n in _draw_counts(_words(text)))), None)
    return None


def _unread(text: str) -> ValueError:
    return ValueError(f"{text!r:.60} may change the game, and cannot be followed: remove it if it does not")


def check_rules(text: str, game: str | None) -> None:
    """Refuse a remark that does not fit the game, or the default one."""
    rules = GAMES[game or "dragon"]
    is_main = rules.name in SHIPPED
    words = _words(text) if is_main else re.sub(rf"\b{_words(rules.name)}\b", "", _words(text))
    others = [name for name in named_games(text) if name != rules.name]
    others += [f"a draw of {count}" for count in _draw_counts(words) if count != rules.draw]
    if is_main and not re.search(r"\bklondike\b" if rules.draw else r"\b(?:dragon|chinese)\b", words):
        others += re.findall(r"\bdragon\b(?! solitaire)" if rules.draw else r"\bklondike\b", words)
    others += re.findall(r"alternat\w+ colou?rs?" if rules.same_suit else r"same suit", words)
    for other in others:
        read_as = f"the game is {game}" if game else 'no game is named: give --game or a line "game: ..."'
        raise ValueError(f"{text!r:.60} speaks of {other}, but {read_as}")
    if _OTHER_RULES.search(_NO_LIMIT.sub("", words)) or (is_main and _UNSHIPPED_RULES.search(words)):
        raise _unread(text)


def check_order(text: str, starts_from: str) -> None:
    """Refuse a remark on the order of the cards, unless it is the order that this form `starts_from`."""
    for order, pattern in _ORDERS.items():
        if order != starts_from and re.search(rf"\b(?:{pattern})\b", _words(text)):
            raise ValueError(
                f"{text!r:.60} speaks of {order}, but this form is read in one order: "
                "write the cards as docs/positions.md says, and remove the remark"
            )


@functools.lru_cache(maxsize=256)
def is_harmless(label: str) -> bool:
    """Whether a label or a key is known to say nothing of the rules or the cards."""
    words = _words(label)
    risky = any(pattern.search(words) for pattern in (_RULE_LABEL, _TABLE_LABEL, _OTHER_RULES))
    return not risky and bool(_HARMLESS_LABEL.search(words))


def check_setting(text: str, is_comment: bool) -> None:
    """Refuse `label: value` if the label is of the rules, or, outside a comment, if it is unknown."""
    setting = _SETTING.fullmatch(text)
    if setting is None or _DRAW.search(_words(text)) or _NO_LIMIT.search(_words(text)):
        return
    if _RULE_LABEL.search(_words(setting["label"])):
        raise _unread(text)
    is_brief = 1 <= len(setting["value"].strip(" ,;").split()) <= 2  # more words make a sentence
    if is_brief and not is_comment and not is_harmless(setting["label"]):
        raise ValueError(f"{text!r:.60} is an unknown setting: put # before it if it is only a remark")
