"""Comparisons, tables and curves, from results."""
