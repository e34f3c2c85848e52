"""Readers of what earlier releases stored. Each has a sample in tests/data/formats, and none may go."""
