"""The fair agents that need no training, and the one way to follow a shortcut."""
