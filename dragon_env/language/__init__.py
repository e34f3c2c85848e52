"""Solitaire for language models. docs/language.md shows how to evaluate and train one."""

from dragon_env.language.episode import Episode
from dragon_env.language.models import agent

__all__ = ["Episode", "agent"]
