"""How much video a caller is willing to read."""

from dataclasses import dataclass

from oddwatch.errors import LimitError
from oddwatch.types import Size


@dataclass(frozen=True, slots=True)
class Limits:
    """Bounds on one clip. `None` leaves that measure unbounded."""

    pixels: int | None = None
    """In one picture."""
    duration_s: float | None = None
    frames: int | None = None

    def check_size(self, name: str, size: Size) -> None:
        if self.pixels is not None and size.width * size.height > self.pixels:
            raise LimitError(
                f"{name}: its pictures are {size.width}×{size.height}, "
                f"over the limit of {self.pixels:,} pixels; scale it down"
            )

    def check_position(self, name: str, index: int, time_s: float) -> None:
        """Refuse a clip that has a frame at this index and time."""
        if self.frames is not None and index >= self.frames:
            raise LimitError(f"{name}: it is longer than the limit of {self.frames:,} frames; cut it shorter")
        if self.duration_s is not None and time_s >= self.duration_s:
            raise LimitError(f"{name}: it is longer than the limit of {self.duration_s:g} s; cut it shorter")
