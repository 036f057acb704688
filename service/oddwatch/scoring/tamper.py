"""Notices a camera that is covered, blurred, frozen or turned.

A view is compared with the usual one by where its edges lie and which way they run, neither of which a change
of light alters.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any, Literal, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from oddwatch.types import Floats, Frame, Image, Size

Tamper = Literal["covered", "blurred", "frozen", "turned"]
DETAILS: dict[Tamper, str] = {
    "covered": "the picture shows almost nothing: the camera is covered, or it is too dark to see",
    "blurred": "the picture is much less sharp than usual: the lens is dirty, wet or out of focus",
    "frozen": "the picture has stopped changing, though frames still arrive",
    "turned": "the camera shows another view than before",
}

STILL_SEEING: tuple[Tamper, ...] = ("turned", "blurred")
"""Movement still shows in such a view, though no model fits it."""

THUMBNAIL = Size(160, 120)
LOOK_EVERY_S = 0.5
HOLD_S = 5.0
"""Long enough for a moth, a lorry or the exposure to pass."""
MEMORY_S = 60.0
"""The usual view follows shadows, dusk and parked cars at this pace."""
MIN_CONTRAST = 0.5
"""In grey levels. A usual view with less than this has nothing to recognise."""
MIN_LIKENESS = 0.3
MAX_SHIFT = 0.05
"""As a share of the picture. A mast shakes by less."""
MIN_SHIFT_PEAK = 0.15
COVERED_CONTRAST = 0.3
BLURRED_SHARPNESS = 0.55
SAME_LIGHT = 1.4
"""Noise in the dark passes for sharpness, so sharpness is compared only within this ratio of brightness."""
STILL_LEVELS = 8
"""An encoder's key frames change a frozen picture's thumbnail by up to this."""
REPEAT_SHARE = 0.05
"""An encoder goes on refining a frozen picture, but in fewer of its pixels than this; noise touches most."""
FROZEN_ABRUPTLY_S = 1.0
FROZEN_QUIETLY_S = 600.0
"""Encoders repeat an empty scene exactly, so a picture that came to rest gently gets far longer."""
MAX_FROZEN_QUIETLY_S = 86_400.0
"""A quiet freeze that ends by itself was an empty scene, so each doubles the camera's limit, up to this."""
MOVING_LEVELS = 12
MOVING_PIXELS = 12
LIGHT_SHARE = 0.25
"""When more of the picture than this changes at once, it is the light."""
UNSLOWED_SHARE = 0.6
MARGIN = 16
"""Of the thumbnail, in pixels. Movement that ends here may have left the picture."""


def _blurred(image: Floats, sigma: float) -> Floats:
    return cast(Floats, cv2.GaussianBlur(image, (0, 0), sigma))


@dataclass(frozen=True)
class _View:
    grey: Floats
    brightness: float
    contrast: float
    sharpness: float
    edges: Floats
    """Each edge's strength and doubled angle, so that it is the same when infrared swaps dark and light."""

    @classmethod
    def of(cls, grey: Floats) -> "_View":
        smooth = _blurred(grey, 1)
        contrast = float(np.abs(smooth - _blurred(grey, 3)).mean())
        across, down = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
        energy = across**2 + down**2
        # Strong edges are levelled, so that a lamp or a caption can't outvote the scene.
        edges = np.dstack([across**2 - down**2, 2 * across * down]) / (energy + energy.mean() + 1)[..., None]
        sharpness = float(np.abs(grey - smooth).mean()) / (contrast + 1e-3)
        return cls(grey, float(grey.mean()) + 1, contrast, sharpness, edges - _blurred(edges, 8))

    def likeness(self, other: "_View") -> float:
        norms = np.linalg.norm(self.edges) * np.linalg.norm(other.edges)
        return float(np.vdot(self.edges, other.edges) / (norms + 1e-6))

    def is_shifted_from(self, other: "_View") -> bool:
        (across, down), peak = cv2.phaseCorrelate(self.edges[..., 0], other.edges[..., 0])
        shift = max(abs(across) / THUMBNAIL.width, abs(down) / THUMBNAIL.height)
        return peak > MIN_SHIFT_PEAK and shift > MAX_SHIFT

    def is_lit_like(self, other: "_View") -> bool:
        return 1 / SAME_LIGHT < self.brightness / other.brightness < SAME_LIGHT


class _Stillness:
    """Whether the picture stands stiller than a live one would."""

    def __init__(self) -> None:
        self._anchor: Image | None = None
        self._last: Image | None = None
        self._movements: deque[int] = deque(maxlen=6)
        self._frozen_from_s = 0.0
        self._quiet_limit_s = FROZEN_QUIETLY_S
        self._abrupt = False
        self._looks = self._repeats = 0

    def is_frozen(self, grey: Image, time_s: float, *, reported: bool) -> bool:
        last, self._last = self._last, grey
        change = cv2.absdiff(grey, grey if self._anchor is None else self._anchor)
        if self._anchor is None or change.max() > STILL_LEVELS:
            if reported and not self._abrupt and time_s >= self._frozen_from_s:
                self._quiet_limit_s = min(2 * self._quiet_limit_s, MAX_FROZEN_QUIETLY_S)
            self._abrupt = self._is_lively(change)
            self._frozen_from_s = time_s + (FROZEN_ABRUPTLY_S if self._abrupt else self._quiet_limit_s)
            self._anchor, self._looks, self._repeats = grey, 0, 0
            return False
        self._movements.clear()
        self._looks += 1
        self._repeats += last is not None and bool((grey != last).mean() < REPEAT_SHARE)
        # A sensor's noise leaves no two looks alike, however still the scene.
        return time_s >= self._frozen_from_s and self._repeats >= self._looks / 3

    def _is_lively(self, change: NDArray[Any]) -> bool:
        """Whether things are in full movement: not leaving the picture, and not slowing to a stop."""
        moving = change > MOVING_LEVELS
        is_light = moving.mean() > LIGHT_SHARE
        self._movements.append(0 if is_light else int(moving[MARGIN:-MARGIN, MARGIN:-MARGIN].sum()))
        *earlier, latest = self._movements
        # The latest look may have been cut short by the freeze, so the pace is that of the one before.
        return latest >= MOVING_PIXELS and bool(earlier) and earlier[-1] >= UNSLOWED_SHARE * max(earlier)


class TamperWatch:
    """One camera's state. `usual_view` is an earlier watch's, to go on from."""

    def __init__(self, usual_view: bytes | None = None) -> None:
        self.tamper: Tamper | None = None
        self.seen: Tamper | None = None
        """What the last look showed, whether or not that has lasted."""
        self._usual: _View | None = None
        if usual_view is not None:
            grey = np.frombuffer(usual_view, np.uint8).reshape(THUMBNAIL.height, THUMBNAIL.width)
            self._usual = _View.of(grey.astype(np.float32))
        self._stillness = _Stillness()
        self._looked_s = -np.inf
        self._differs_since_s: float | None = None

    @property
    def view_in_doubt(self) -> bool:
        return self.seen is not None

    @property
    def usual_view(self) -> bytes | None:
        return None if self._usual is None else self._usual.grey.round().astype(np.uint8).tobytes()

    def look(self, frame: Frame, *, urgently: bool = False) -> None:
        """Give it every frame. It looks twice a second, and whenever the caller is about to alert."""
        elapsed_s = frame.time_s - self._looked_s
        if elapsed_s < LOOK_EVERY_S and not urgently:
            return
        self._looked_s = frame.time_s
        grey = frame.picture.grey(THUMBNAIL)
        seen = self._compare(_View.of(grey.astype(np.float32)), elapsed_s)
        if self._stillness.is_frozen(grey, frame.time_s, reported=self.tamper == "frozen") and seen is None:
            seen = "frozen"
        self.seen = seen

        if (seen is None) == (self.tamper is None):
            self._differs_since_s = None
        elif self._differs_since_s is None:
            self._differs_since_s = frame.time_s
        elif frame.time_s - self._differs_since_s >= HOLD_S:
            self.tamper, self._differs_since_s = seen, None

    def _compare(self, view: _View, elapsed_s: float) -> Tamper | None:
        usual = self._usual
        if usual is None or usual.contrast < MIN_CONTRAST:
            self._usual = view
            return None
        if view.likeness(usual) < MIN_LIKENESS:
            if view.contrast < COVERED_CONTRAST * usual.contrast:
                return "covered"
            return "blurred" if view.sharpness < BLURRED_SHARPNESS * usual.sharpness else "turned"
        if view.is_shifted_from(usual):
            return "turned"
        if not view.is_lit_like(usual):
            self._usual = view
        elif view.sharpness < BLURRED_SHARPNESS * usual.sharpness:
            return "blurred"
        else:
            weight = min(elapsed_s, LOOK_EVERY_S) / MEMORY_S
            self._usual = _View.of(usual.grey + weight * (view.grey - usual.grey))
        return None
