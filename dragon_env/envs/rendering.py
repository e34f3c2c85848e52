"""The render modes. Drawing libraries load with the first picture: trainers set a mode and never draw."""

from typing import Any

from dragon_env.engine.arguments import check_choice
from dragon_env.engine.table import Table
from dragon_env.envs.batch import Batch
from dragon_env.envs.slots import NO_ACTION
from dragon_env.jit import Struct

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}


class Renderer:
    """Renders the slots of a batch. A window shows the first."""

    def __init__(self, batch: Batch, mode: str | None) -> None:
        check_choice("render_mode", mode, (None, *METADATA["render_modes"]))
        self._batch, self.mode = batch, mode
        self._window: Any = None

    def _position(self, row: int) -> Struct:
        self._batch.check_dealt()
        return self._batch.shown([row])[0]

    def _picture(self, row: int) -> Any:
        from dragon_env.render.picture import draw_position

        position, action = self._position(row), int(self._batch.slots["last_action"][row])
        return draw_position(self._batch.rules_of(row), position, None if action == NO_ACTION else action)

    def render(self, row: int = 0) -> Any:
        if self.mode == "ansi":
            return str(Table.read(self._position(row)))
        return self._picture(row) if self.mode == "rgb_array" else None

    def refresh(self) -> None:
        """Update the window, if there is one."""
        if self.mode == "human":
            from dragon_env.render.window import Window

            self._window = self._window or Window(self._batch.env_id, METADATA["render_fps"])
            self._window.show(self._picture(0))

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None
