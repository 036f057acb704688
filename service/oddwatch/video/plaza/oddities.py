"""Things to plant in the plaza, with their ground truth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from oddwatch.types import Box, Size
from oddwatch.video.plaza.actors import WALK_M_S, Actor
from oddwatch.video.plaza.ground import ACROSS_THE_LAWN, VIEW, lane, promenade

Kind = Literal["runner", "wrong_way", "lawn", "lingerer", "cart", "parked_car", "walker"]

_RUN_M_S = 3.8
_STOPS_AFTER_S = 5.0  # About a third of the way along the promenade.


@dataclass(frozen=True)
class Oddity:
    """Something that differs from the crowd in one way.

    | Kind         | Odd in     | Does                                                  | Lasts       |
    |--------------|------------|-------------------------------------------------------|-------------|
    | `runner`     | speed      | runs along the promenade                              | 6 s         |
    | `wrong_way`  | direction  | walks down the one-way lane                           | 7 s         |
    | `lawn`       | place      | walks over the lawn                                   | 7 s         |
    | `lingerer`   | dwell      | walks in, stands from `start_s` on, and walks on      | `stays_s`   |
    | `cart`       | appearance | drives along the promenade at walking pace            | 19 s        |
    | `parked_car` | appearance | drives in, stands for `stays_s` (or `inf`), drives on | 21 s + that |
    | `walker`     | nothing    | walks along the promenade: news only to an empty one  | 18 s        |

    A route begins just out of sight, so its first and last second may have no box.
    """

    kind: Kind
    start_s: float
    stays_s: float = 20.0

    @property
    def end_s(self) -> float:
        return self.start_s + self.stays_s if self.kind == "lingerer" else self.actor.leaves_s

    def box(self, time_s: float, size: Size = VIEW) -> Box | None:
        """Where it is in a picture of that size, or None while it is out of sight."""
        return self.actor.box(time_s, size)

    @cached_property
    def actor(self) -> Actor:
        stop = _STOPS_AFTER_S, self.stays_s
        return {
            "runner": Actor("runner", 1, promenade(0.7), self.start_s, _RUN_M_S),
            "wrong_way": Actor("walker", 2, lane(0.5)[::-1], self.start_s, WALK_M_S),
            "lawn": Actor("walker", 3, ACROSS_THE_LAWN, self.start_s, WALK_M_S),
            "lingerer": Actor(
                "walker", 4, promenade(0.8)[::-1], self.start_s - _STOPS_AFTER_S, WALK_M_S, *stop
            ),
            "cart": Actor("cart", 0, promenade(0.75, margin=36), self.start_s, WALK_M_S),
            "parked_car": Actor("car", 0, promenade(0.1, margin=52), self.start_s, WALK_M_S, *stop),
            "walker": Actor("walker", 5, promenade(0.5), self.start_s, WALK_M_S),
        }[self.kind]
