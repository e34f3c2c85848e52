"""The wording behind an earlier journal of a language model, which holds only a digest of each question."""

import re

_MADE_FOR_YOU = re.compile(r"^Made for you.*\n", re.MULTILINE)
_CAUSES = {
    "it is empty, or holds nothing but thinking": "empty",
    'write one like "9♦ onto 10♦", "9♦ to its foundation" or "draw"': "unreadable",
    'to give up, write "resign" on a line of its own': "unreadable",
    "it has more than 1,000,000 characters outside its thinking": "unreadable",
    "it names more than one, so give only the one to play": "ambiguous",
    "it denies a move or leaves a choice, so give only the one to play": "ambiguous",
}


def instructions(today: str) -> str:
    """They did not speak of a tool."""
    return today.partition(" If you have the tool")[0]


def prompt(today: str) -> str:
    """It did not name the moves that the environment had made."""
    return _MADE_FOR_YOU.sub("", today).lstrip()


def refusals(answer: str) -> dict[str, str]:
    """Each message with which the reader may have refused an answer, and its kind."""
    return {f"{answer.strip()[-60:]!r} is not a move: {cause}": kind for cause, kind in _CAUSES.items()}
