"""Pictures of a game. Nothing here is imported until one is asked for."""
