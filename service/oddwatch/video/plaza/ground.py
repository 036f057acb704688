"""Where things are. A point is where something touches the ground, in pixels of `VIEW`."""

from oddwatch.types import Size

Point = tuple[float, float]
Route = tuple[Point, Point]

VIEW = Size(480, 270)
PROMENADE_ROWS = (92.0, 140.0)
LANE_WIDTH = 34.0
_HORIZON_ROW = -560.0  # Far above the picture, as for a camera on a mast: the perspective is mild.
_OFFSTAGE = 18.0  # A route's ends lie this far outside the picture, which hides a person.

ACROSS_THE_LAWN: Route = ((-_OFFSTAGE, 206.0), (190.0, 325.0))


def pixels_per_metre(row: float) -> float:
    return (row - _HORIZON_ROW) / 31


def promenade(across: float, margin: float = _OFFSTAGE) -> Route:
    """Left to right. `across` runs from 0 at the far side to 1 at the near side."""
    far, near = PROMENADE_ROWS
    row = far + across * (near - far)
    return (-margin, row), (VIEW.width + margin, row)


def lane(across: float) -> Route:
    """The allowed way: in at the bottom and out on the right."""
    shift = across * LANE_WIDTH
    return (262.0 + 1.8 * shift, 325.0), (VIEW.width + _OFFSTAGE, 194.0 + shift)
