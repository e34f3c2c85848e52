"""The plumbing that a trainer shares with the benchmark."""

from dragon_env.engine.rule_columns import RULE_COLUMNS
from dragon_env.engine.rules import find_rules
from dragon_env.extras import needs_extra
from dragon_env.files import find_own, read_json, read_text, write_atomically, writing
from dragon_env.jobs.workers import Workers
from dragon_env.observe.card_columns import CARD_COLUMNS
from dragon_env.observe.decoding import as_cards
from dragon_env.players.shortcut_agent import ShortcutAgent
from dragon_env.registry import open_game
from dragon_env.runs.counts import parse_count
from dragon_env.runs.folder import RunFolder, load_training, weights_at
from dragon_env.runs.identity import Identity, rules_digests, tensors_digest
from dragon_env.runs.weights import (
    NETWORK,
    OPTIMIZER,
    WeightsFile,
    WeightsHeader,
    read_header,
    read_weights,
    weights_digest,
    write_weights,
)
from dragon_env.statistics import rate_in_words, wilson_interval

__all__ = [
    "CARD_COLUMNS",
    "NETWORK",
    "OPTIMIZER",
    "RULE_COLUMNS",
    "Identity",
    "RunFolder",
    "ShortcutAgent",
    "WeightsFile",
    "WeightsHeader",
    "Workers",
    "as_cards",
    "find_own",
    "find_rules",
    "load_training",
    "needs_extra",
    "open_game",
    "parse_count",
    "rate_in_words",
    "read_header",
    "read_json",
    "read_text",
    "read_weights",
    "rules_digests",
    "tensors_digest",
    "weights_at",
    "weights_digest",
    "wilson_interval",
    "write_atomically",
    "write_weights",
    "writing",
]
