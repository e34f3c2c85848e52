"""The result of an evaluation: its summary, its records and its file."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, NonNegativeFloat, model_serializer, model_validator

from dragon_env.files import STRICT_JSON, read_json, write_atomically
from dragon_env.formats.records import GameName, Record, Version, own_rules, parse
from dragon_env.formats.transcripts import Conversations
from dragon_env.older.results import upgrade_summary
from dragon_env.runs.identity import Identity
from dragon_env.runs.key import Key, key_of
from dragon_env.runs.labels import in_words
from dragon_env.runs.weights import derived_identity
from dragon_env.statistics import rate_in_words

MAX_DEALS = 1_000_000
MAX_RESULT_BYTES = 8 << 30
"""Of a result as `save` lays it out, which is read line by line. `MAX_DEALS` of the longest games fit."""
MAX_JSON_BYTES = 512 << 20
"""Of any other file, which is read at once."""
_MAX_LINE = MAX_JSON_BYTES
_RECORDS_OPEN, _RECORDS_CLOSE = ',"records":[', "]}"
WHEN_LUCK_HOLDS = "It holds only for independent deals that were not picked by their cards."
ENDINGS = {
    "won": "won",
    "dead_end": "with no useful move left",
    "only_repeats": "with only repeats left",
    "repeats_or_wrappers": "by the wrappers, or with only repeats left",
    "step_limit": "at the step limit",
    "resigned": "resigned",
    "illegal_limit": "at the limit of illegal answers",
    "answer_limit": "at the limit of answers",
}


class LuckAdjusted(BaseModel):
    """A win rate with the luck of the cards taken out."""

    win_rate: float
    ci95: tuple[float, float]
    judge: str
    """Which judge measured the luck."""
    luck: float
    """What luck added to the win rate."""
    luck_error: float
    """The standard error of that."""
    variance_ratio: float
    """How many times smaller the variance is than that of the plain wins."""

    def __str__(self) -> str:
        low, high = self.ci95
        return f"{self.win_rate:.1%} (95% interval {low:.1%} to {high:.1%}); luck gave {self.luck:+.1%}"


def terms_in_lines(identity: Identity) -> list[str]:
    """What a printed result or score says of the training."""
    lines = ["training: unknown, as nothing was declared"] * (identity.trained is None)
    if identity.budget is not None:
        made = f", of which it made {identity.training_moves:,}" if identity.fell_short else ""
        lines.append(f"budget:   {identity.budget:,} single moves of training{made}")
    return lines + [f"it had:   {in_words(identity.labels)}"] * bool(identity.labels)


class _Figures(BaseModel):
    format: Literal["dragon-summary"] = "dragon-summary"
    version: Version = 1
    game: GameName
    agent: str
    track: Literal["fair", "reveal"]
    keywords: dict[str, str | bool]
    seed: int
    split: Literal["test", "validation", "other"]
    games: int
    wins: int
    win_rate: float
    ci95: tuple[float, float]
    ceiling: float | None
    undecided: int | None
    winnable_won: float | None
    mean_moves: float
    illegal_actions: int
    seconds_per_game: float
    mean_choices: float | None = None
    mean_steps: float | None = None
    simulated_moves: NonNegativeFloat | None = None
    valued_positions: NonNegativeFloat | None = None
    cut_off: int | None = None
    wrapped: bool | None = None
    resigned: int | None = None
    illegal_limit: int | None = None
    luck_adjusted: LuckAdjusted | None = None
    fair_optimum: float | None = None
    endings: dict[str, int] | None = None
    open_class: bool | None = None
    assumed: list[str] | None = None
    agent_kind: str | None = None
    conversations: Conversations | None = None
    rules: Any = None


class Summary(Identity, _Figures):
    """The figures of one evaluation, and who played. docs/evaluating.md explains each."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, values: Any) -> Any:
        return upgrade_summary(values) if isinstance(values, dict) and not values.get("release") else values

    @model_validator(mode="after")
    def _derive_from_older_settings(self) -> "Summary":
        if self.release is None and self.training_settings is not None and self.per_seed is None:
            self.take_training(derived_identity(self.training_settings, self.labels, None))
        return self

    @property
    def identity(self) -> Identity:
        return Identity(**{name: getattr(self, name) for name in Identity.model_fields})

    @property
    def title(self) -> str:
        """The agent's name, with any effort."""
        effort = (self.player_settings or {}).get("effort")
        return self.agent if effort is None else f"{self.agent} at effort {effort:g}"

    @property
    def key(self) -> Key:
        """Without the deals."""
        return key_of(self.model_dump(mode="json", exclude={"records", "training"}))

    def take_training(self, run: Identity) -> None:
        """Go by the run behind the weights: resuming raises its budget, even if the best weights stay."""
        self.labels, self.trained = self.with_labels(*run.labels).labels, True
        for name in (
            "budget",
            "training_moves",
            "training_settings",
            "per_seed",
            "trained_on",
            "starting_weights",
        ):
            if getattr(run, name) is not None:
                setattr(self, name, getattr(run, name))

    @model_validator(mode="after")
    def _set_rules_and_version(self) -> "Summary":
        self.rules = own_rules(self.game, self.rules)
        self.version = 2 if self.rules or self._starts_under_way() else 1
        return self

    def _starts_under_way(self) -> bool:
        return False

    @model_serializer(mode="wrap")
    def _without_absent_fields(self, serialize: Any) -> dict[str, Any]:
        fields = Summary.model_fields
        return {
            name: value
            for name, value in serialize(self).items()
            if value is not None or name not in fields or fields[name].is_required()
        }

    def _conditions(self) -> str:
        """The keywords that decide which moves were on offer."""
        named = [f"{name}={self.keywords[name]}" for name in ("mask", "repeats") if name in self.keywords]
        named += [name for name in ("shortcuts", "autoplay") if self.keywords.get(name)]
        return ", ".join(named + ["through the agent's own wrappers"] * bool(self.wrapped))

    def __str__(self) -> str:
        split = "chosen" if self.split == "other" else self.split
        lines = [
            f"{self.title} on {self.game}: {split} deals, {self.track} track",
            f"won:      {rate_in_words(self.wins, self.games)}",
        ]
        if self.luck_adjusted is not None:
            lines += [
                f"adjusted: {self.luck_adjusted}",
                f"          The luck was measured by {self.luck_adjusted.judge}.",
                "          This estimates the rate over all such deals, not over these alone.",
                f"          {WHEN_LUCK_HOLDS}",
            ]
        if self.fair_optimum is not None:
            # Both figures speak of these deals. The adjusted rate speaks of the game's average deal.
            gap = 100 * (self.win_rate - self.fair_optimum)
            lines.append(
                f"optimum:  perfect fair play can expect {self.fair_optimum:.1%} of these deals; "
                f"the win rate is {abs(gap):.1f} points {'above that, by luck' if gap > 0 else 'below that'}"
            )
        if self.ceiling is not None:
            lines.append(
                f"ceiling:  {self.ceiling:.1%} can be won with all cards known; {self.undecided} undecided"
            )
        if self.winnable_won is not None:
            lines.append(f"of those: {self.winnable_won:.1%} were won")
        length = f"{self.mean_moves:.0f} moves"
        if self.keywords.get("shortcuts") and self.mean_choices is not None:
            length += f", {self.mean_choices:.0f} choices in {self.mean_steps:.0f} environment steps"
        lines.append(f"a game:   {length}, {self.seconds_per_game * 1000:,.1f} ms")
        if self.simulated_moves:
            valued = (
                "" if self.valued_positions is None else f", {self.valued_positions:,.0f} positions valued"
            )
            lines.append(f"search:   {self.simulated_moves:,.0f} moves simulated{valued}, in a game")
        lines.append(f"played:   {self._conditions()}")
        lines += [f"assumed:  {sentence}" for sentence in self.assumed or ()]
        lines += terms_in_lines(self)
        if self.endings and not self.conversations:
            lost = [
                f"{count:,} {ENDINGS.get(name, name)}"
                for name, count in self.endings.items()
                if name != "won"
            ]
            lines += [f"lost:     {', '.join(lost)}"] * bool(lost)
        if self.cut_off:
            lines.append(f"cut off:  {self.cut_off:,} games reached the step limit, and count as lost")
        if self.resigned:
            lines.append(f"resigned: {self.resigned:,} games")
        if self.conversations:
            lines.append(str(self.conversations))
        elif self.illegal_actions:
            lines.append(f"refused:  {self.illegal_actions:,} actions were outside the mask")
        return "\n".join(lines)


class Result(Summary):
    """A summary with the record of every game."""

    format: Literal["dragon-result"] = "dragon-result"  # type: ignore[assignment]
    records: list[Record] = Field(min_length=1, max_length=MAX_DEALS, repr=False)

    def _starts_under_way(self) -> bool:
        return any(record.position for record in self.records)

    @property
    def won(self) -> np.ndarray:
        """Whether it won each game."""
        return np.array([record.won for record in self.records])

    def summary(self) -> Summary:
        return Summary(**self.model_dump(exclude={"format", "records"}))

    def save(self, path: str | Path) -> None:
        """Write the result file, with one record to a line."""
        head = self.model_dump_json(exclude={"records"})
        lines = (
            ("," if index else "") + "\n" + record.model_dump_json(exclude_none=True)
            for index, record in enumerate(self.records)
        )
        parts = chain([head[:-1] + _RECORDS_OPEN], lines, [f"\n{_RECORDS_CLOSE}\n"])
        write_atomically(Path(path), _within_limits(parts, path))


def _within_limits(lines: Iterator[str], path: str | Path) -> Iterator[str]:
    size = 0
    for line in lines:
        size += len(line.encode())
        if size > MAX_RESULT_BYTES or len(line) >= _MAX_LINE:
            raise ValueError(
                f"{path} is not written, as it could not be read again: a result takes up to "
                f"{MAX_RESULT_BYTES:,} bytes, and one game up to {_MAX_LINE:,}. Any journal is kept"
            )
        yield line


def _record_lines(file: IO[str]) -> Iterator[Any]:
    while (line := file.readline(_MAX_LINE).strip()).endswith(","):
        yield STRICT_JSON.decode(line[:-1])
    yield STRICT_JSON.decode(line)
    if file.read(1 << 20).strip() != _RECORDS_CLOSE:
        raise ValueError("it does not end after its last record")


def _read_by_lines(path: Path) -> Result | None:
    """A result as `save` lays it out, or else None. Only one record at a time is held as text."""
    if (size := path.stat().st_size) > MAX_RESULT_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_RESULT_BYTES:,} bytes")
    with path.open(encoding="utf-8-sig") as file:
        try:
            head = file.readline(_MAX_LINE).rstrip()
            if head.startswith('{"format":"dragon-result"') and head.endswith(_RECORDS_OPEN):
                return parse(
                    Result, STRICT_JSON.decode(head + _RECORDS_CLOSE) | {"records": _record_lines(file)}
                )
        except (ValueError, RecursionError) as error:
            if size > MAX_JSON_BYTES:  # a smaller file may be sound JSON in another layout
                raise ValueError(f"{path}: {error}") from None
    return None


def read_stored(path: Path, models: Mapping[str, type[BaseModel]], other: str) -> Any:
    """A result file, or a file of the `other` kind. `models` has the model of each one's format."""
    if path.is_file() and (result := _read_by_lines(path)) is not None:  # a pipe can be read only once
        return result
    values = read_json(path, MAX_JSON_BYTES)
    kind = str(values.get("format")) if isinstance(values, dict) else ""
    if kind not in models:
        if kind == "dragon-baseline":
            raise ValueError(f"{path} is a baseline: it holds each deal's outcome, but no moves to replay")
        raise ValueError(f"{path} is neither {other} nor a result file, which dragon eval --out writes")
    try:
        return parse(models[kind], values)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def is_result_file(path: Path) -> bool:
    """Whether a file says that it is one, however another program has laid it out."""
    with path.open("rb") as file:
        return any(b'"dragon-result"' in line for line in file)


def load_played(path: Path) -> Result | Record:
    """A result file or a game record."""
    return read_stored(path, {"dragon-record": Record, "dragon-result": Result}, "a game record")


def load_result(path: str | Path) -> Result:
    """The result that `evaluate(out=...)` or `dragon eval --out` wrote."""
    result = load_played(Path(path))
    if not isinstance(result, Result):
        raise ValueError(f"{path} is the record of one game, not a result file")
    return result
