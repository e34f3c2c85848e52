"""Positions as people and other programs write them: a small reader for each form. See docs/positions.md.

A reader never guesses at what could change the game. A Klondike board does not show how many cards a draw
turns, so the file or the user must say. Brackets, a minus before a card, and lower-case suits at one end of
several piles all mean face down. Brackets round a whole line only separate, as does a sign that stands alike
between all cards. Any other mark is refused, as the program that wrote it may list the stock in another
order. Keys that only describe a deal, such as `id`, `note` or `winnable`, are skipped.
"""
