"""Notices a camera that is covered, blurred, frozen or turned.

A view is compared with the usual one by where its edges lie and which way they run, neither of which a change
of light alters.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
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
REFRESH_S = 5.0
"""The usual view's edges are found anew this often, which is soon enough for that pace."""
UNCHANGED_DETAIL = 0.25
"""A look within this share of the fine detail from one that passed passes too. A blur takes twice that."""
KEEP_EVERY_S = 600.0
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

HIDDEN = 0
"""The level of a kept view's blanked zones, which nothing else in it has."""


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
    hidden: Image | None = None

    @classmethod
    def without(cls, hidden: Image, grey: Floats) -> "_View":
        """The hidden pixels are filled in smoothly from around them, since black zones would be edges."""
        if not hidden.any():
            return cls.of(grey)
        filled = cv2.inpaint(grey.round().astype(np.uint8), hidden, 2, cv2.INPAINT_TELEA)
        return replace(cls.of(filled.astype(np.float32)), hidden=hidden)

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

    def is_repeated_by(self, grey: Floats) -> bool:
        change = cv2.norm(self.grey, grey, cv2.NORM_L1) / grey.size
        return change <= UNCHANGED_DETAIL * self.sharpness * self.contrast

    def fault_beside(self, usual: "_View") -> Tamper | None:
        is_soft = self.sharpness < BLURRED_SHARPNESS * usual.sharpness
        if self.likeness(usual) < MIN_LIKENESS:
            if self.contrast < COVERED_CONTRAST * usual.contrast:
                return "covered"
            return "blurred" if is_soft else "turned"
        if self.is_shifted_from(usual):
            return "turned"
        return "blurred" if is_soft and self.is_lit_like(usual) else None


def _views_in(kept: bytes) -> list[_View]:
    greys = np.frombuffer(kept, np.uint8).reshape(-1, THUMBNAIL.height, THUMBNAIL.width)
    return [_View.without((grey == HIDDEN).astype(np.uint8), grey) for grey in greys.astype(np.float32)]


def is_same_view(earlier: bytes, later: bytes) -> bool:
    """Of two that watches gave to keep."""
    view = _views_in(later)[-1]
    return view.fault_beside(max(_views_in(earlier), key=view.likeness)) is None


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
    """One camera's state. `kept` is what an earlier watch gave to keep, to go on from."""

    def __init__(self, kept: bytes | None = None) -> None:
        self.tamper: Tamper | None = None
        self.seen: Tamper | None = None
        """What the last look showed, whether or not that has lasted."""
        self._usual: _View | None = None
        self._passed: _View | None = None
        self._mean: Floats = np.empty(0)
        self._earlier = _views_in(kept or b"")
        self._by_light: dict[int, Image] = {}
        for view in self._earlier:
            self._remember(view)
        self._stillness = _Stillness()
        self._looked_s = self._refreshed_s = self._kept_s = -math.inf
        self._kept_tamper: Tamper | None = None
        self._differs_since_s: float | None = None

    @property
    def view_in_doubt(self) -> bool:
        return self.seen is not None

    def view_to_keep(self, blanked: Callable[[Image], Image] = np.asarray) -> bytes | None:
        """The usual view in each light: at first, every so often, and as tampering begins or ends.

        `blanked` paints black what is not to be stored.
        """
        routine = not self.view_in_doubt and self._looked_s - self._kept_s >= KEEP_EVERY_S
        if not (routine or self.tamper != self._kept_tamper):
            return None
        if self._usual is None or self._usual.contrast < MIN_CONTRAST:
            return None
        self._kept_s, self._kept_tamper = self._looked_s, self.tamper
        self._remember(self._usual)
        return b"".join(blanked(grey.copy()).tobytes() for grey in self._by_light.values())

    def look(self, frame: Frame, *, urgently: bool = False) -> None:
        """Give it every frame. It looks twice a second, and whenever the caller is about to alert."""
        elapsed_s = frame.time_s - self._looked_s
        if elapsed_s < LOOK_EVERY_S and not urgently:
            return
        self._looked_s = frame.time_s
        grey = frame.picture.grey(THUMBNAIL)
        seen = self._compare(grey.astype(np.float32), elapsed_s)
        if self._stillness.is_frozen(grey, frame.time_s, reported=self.tamper == "frozen") and seen is None:
            seen = "frozen"
        self.seen = seen

        if (seen is None) == (self.tamper is None):
            self._differs_since_s = None
        elif self._differs_since_s is None:
            self._differs_since_s = frame.time_s
        elif frame.time_s - self._differs_since_s >= HOLD_S:
            self.tamper, self._differs_since_s = seen, None

    def _compare(self, grey: Floats, elapsed_s: float) -> Tamper | None:
        if not (self._passed and self._passed.is_repeated_by(grey)):
            view = _View.of(grey)
            if self._earlier:  # The light may be another than when the last watch ended.
                self._take_as_usual(max(self._earlier, key=view.likeness))
            usual = self._usual if self._usual and self._usual.contrast >= MIN_CONTRAST else None
            alike = view if usual is None or usual.hidden is None else _View.without(usual.hidden, grey)
            if usual and (fault := alike.fault_beside(usual)):
                return fault
            self._passed, self._earlier = view, []
            if not (usual and usual.hidden is None and view.is_lit_like(usual)):
                self._take_as_usual(view)
        self._mean += min(elapsed_s, LOOK_EVERY_S) / MEMORY_S * (grey - self._mean)
        if self._looked_s - self._refreshed_s >= REFRESH_S:
            self._take_as_usual(_View.of(self._mean))
        return None

    def _take_as_usual(self, view: _View) -> None:
        self._usual, self._mean, self._refreshed_s = view, view.grey.copy(), self._looked_s

    def _remember(self, view: _View) -> None:
        """One for each doubling of the brightness, the latest last."""
        light = round(math.log2(view.brightness))
        self._by_light.pop(light, None)
        self._by_light[light] = grey = view.grey.round().clip(HIDDEN + 1).astype(np.uint8)
        if view.hidden is not None:
            grey[view.hidden > 0] = HIDDEN
