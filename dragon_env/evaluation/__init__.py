"""Playing an agent, checking a result, and the verdicts and results that ship."""
