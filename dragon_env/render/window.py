"""A window that shows pictures at a steady pace."""

import os

import numpy as np

from dragon_env.extras import needs_extra

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with needs_extra("render"):
    import pygame


def has_screen() -> bool:
    """Without one, SDL draws where no one can see, which is of use only to those who ask for that."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return "SDL_VIDEODRIVER" in os.environ or pygame.display.get_driver() not in ("dummy", "offscreen")


class Window:
    """It opens with the first picture. Once the user closes it, `show` does nothing."""

    def __init__(self, title: str, fps: float) -> None:
        self.title, self.fps = title, fps
        self.closed = False
        self._clock = pygame.time.Clock()

    def __reduce__(self) -> tuple[type, tuple[str, float]]:
        return Window, (self.title, self.fps)

    def show(self, picture: np.ndarray) -> None:
        if self.closed:
            return
        size = picture.shape[1], picture.shape[0]
        try:
            pygame.display.init()
            screen = pygame.display.get_surface() or pygame.display.set_mode(size, pygame.RESIZABLE)
        except pygame.error as error:
            raise OSError(f"cannot open a window: {error}") from None
        pygame.display.set_caption(self.title)
        surface = pygame.image.frombytes(picture.tobytes(), size, "RGB")
        area = surface.get_rect().fit(screen.get_rect())
        screen.fill(surface.get_at((0, 0)))
        screen.blit(pygame.transform.smoothscale(surface, area.size), area)
        pygame.display.flip()
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
        self._clock.tick(self.fps)

    def close(self) -> None:
        self.closed = True
        pygame.display.quit()
