"""The plumbing that a trainer shares with the benchmark."""

from dragon_env.engine.rules import find_rules
from dragon_env.extras import needs_extra
from dragon_env.files import read_text, write_atomically
from dragon_env.jobs.workers import Workers
from dragon_env.observe.card_columns import CARD_COLUMNS
from dragon_env.players.shortcut_agent import ShortcutAgent
from dragon_env.statistics import rate_in_words, wilson_interval

__all__ = [
    "CARD_COLUMNS",
    "ShortcutAgent",
    "Workers",
    "find_rules",
    "needs_extra",
    "rate_in_words",
    "read_text",
    "wilson_interval",
    "write_atomically",
]
