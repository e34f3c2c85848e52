"""Deal sets, evaluation and statistics."""
