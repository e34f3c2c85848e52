"""The page to play on, and its small server."""
