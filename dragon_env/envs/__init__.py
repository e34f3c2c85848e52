"""The Gymnasium environments: one game, or a compiled batch of them."""
