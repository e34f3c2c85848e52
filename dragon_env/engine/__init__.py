"""Cards, rules, deals, moves and observations. Nothing here knows of Gymnasium."""
