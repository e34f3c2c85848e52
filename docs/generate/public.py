"""What is public beyond each module's `__all__`, and what the code cannot say of it."""

MODULES = (
    "dragon_env",
    "dragon_agents",
    *(f"dragon_env.{name}" for name in ("sb3", "wrappers", "language", "jax", "judge", "learning")),
    "dragon_env.compiled",
    "dragon_env.toolkit",
)
OUTSIDE_ALL = {"dragon_env": ["__version__", "start_ray"]}
"""Public names that a star import should not bring."""

MEMBERS = {
    "Game": "from_position position legal_moves useful_moves play undo copy describe observation "
    "won progress moves layout table",
    "Rules": "same_suit kings_only draw face_down ranks deck stock_size step_limit shipped to_dict from_dict",
    "States": "deal of sample concatenate game masks observe step children outcomes solve won progress keys",
    "Episode": "reset move get_reward done won ending refusals",
    "Env": "init step observe resample from_states to_states id version",
    "State": "observation legal_action_mask rewards terminated truncated won illegal steps damaged revealed "
    "game final current_player env_id replace",
    "Judge": "load name win_chance self_play",
    "Network": "step on_threads",
    "Rollouts": "play learn set_starts",
    "FastPolicy": "outputs",
    "CardNetwork": "forward",
    "Identity": "played_by",
    "ShortcutAgent": "choose",
    "Workers": "map",
}
"""The public members of a class, apart from any attributes that its docstring names."""

NEVER_CONSTRUCTED = "States", "Env", "State"
"""Classes that users get from other functions."""

RETURNED = {
    "solve": "winnable actions nodes",
    "explain": "verdict text move played better",
    "advise": "action text win_chance",
    "review": "chances mistakes luck text",
    "compare": "games both only_first only_second difference ci95 p_value wins scope luck_adjusted",
    "evaluate": "games wins win_rate ci95 records save",
}
"""The main members of what a function returns."""

CONSTANTS = {
    "__version__": "The release, which a paper should name.",
    "SHAPES": "The shape of each array of a judge's weights.",
    "LAYOUT": "The hash of the features that a judge's network reads, which its weights file carries.",
    "POLICY_SHAPES": "The shape of each array of a `FastPolicy`'s weights.",
    "POLICY_LAYOUT": "The hash of the features that a `FastPolicy` reads.",
    "CARD_COLUMNS": "The names of the columns of each array in the `cards` observation.",
    "RULE_COLUMNS": "The names of the numbers with which an observation tells the rules.",
    "NETWORK": "In a weights file, the names of the network's tensors start with this.",
    "OPTIMIZER": "In a checkpoint, the names of the optimizer's tensors start with this.",
}

TOOLKIT_FOR_USERS = (
    *("CARD_COLUMNS", "RULE_COLUMNS", "as_cards", "find_rules", "ShortcutAgent", "Identity"),
    *("wilson_interval", "rate_in_words", "RunFolder", "read_header", "read_weights"),
)
"""The rest of `toolkit` serves our trainer."""

GUIDES = {
    "rules.md": "Rules register",
    "environment.md": "Game parse_move make_vec_env RULE_COLUMNS",
    "cards.md": "CARD_COLUMNS as_cards",
    "search.md": "States SearchAgent dragon_env.compiled",
    "solver.md": "solve explain fair_optimum WinnableDeals",
    "judge.md": "win_chance advise review dragon_env.judge",
    "agents.md": "load_agent sample_worlds load",
    "evaluating.md": "evaluate verify move_quality",
    "comparing.md": "compare baseline report",
    "suite.md": "suite evaluate_suite suite_score",
    "integrations.md": "start_ray mask_in_observation WinRateCallback",
    "training.md": "train train_seeds resume CardPolicy RunFolder",
    "settings.md": "Settings",
    "language.md": "dragon_env.language",
    "jax.md": "dragon_env.jax",
    "fast-ppo.md": "dragon_env.learning",
    "formats.md": "load_result open_game Identity WeightsHeader",
}
"""The names and modules that each page explains."""
