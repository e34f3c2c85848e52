"""The solver, and the fair agents that need no training."""
