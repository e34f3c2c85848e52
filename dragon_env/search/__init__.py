"""Searches: the solver, the race, the stretch, and exact fair play."""
