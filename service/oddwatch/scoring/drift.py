"""Whether footage still looks like other footage: by how much it differs, where, and how surely."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.distance import cdist

from oddwatch.scoring.mc2st.solver import balanced_costs, solve
from oddwatch.scoring.mc2st.two_sample import Answers, Outcome, two_sample_test
from oddwatch.scoring.observer import Observation
from oddwatch.scoring.pictures import resized
from oddwatch.types import Arrays, Floats, Frame, Image, Picture, Size

CELLS = Size(12, 8)
CELL_PX = 10
"""Pictures are shrunk until a cell is this wide, which takes out noise, rain, and the stream's size."""
TERMS = 6
EVERY_S = 0.5
MAX_LOOKS = 256
MIN_LOOKS = 4
DARK_LEVELS = 10.0
"""Added to every brightness, so that noise in the dark makes no large ratio."""
FLAT_CONTRAST = 0.03
"""Added to every contrast, likewise."""
LIGHT_WEIGHT = 0.35
"""The whole view's light counts for little: it takes a factor of about two to change every cell."""
CONTRAST_WEIGHT = 0.5
"""Four directions together count as much as a cell's brightness."""
CHANGED = 0.2
"""A cell has changed when it lies this far, about a fifth, from every look that it had."""
MATTERS = 0.15
"""The share of the view that must have changed. A parked car covers less."""
BLOCK_LOOKS = 16
MAX_CORRELATION = 0.85
"""That of a slow crowd. What changes more slowly, such as daylight, is not chance but what is looked for."""
CLASSIFIERS = 8
LEAST_SPREAD = 0.01
"""Steady features count for more than those that passers-by disturb, but none for more than this allows."""
ALPHA = 0.05
COLOUR_SIZE = Size(32, 24)
GREY_LEVELS = 3
"""Colours this faint are an encoder's doing: the camera is in infrared."""
COLOUR_LEVELS = 2 * GREY_LEVELS
"""A drab scene in between is neither, and so can't flicker from one to the other."""
COLOUR_EVERY_S = 2.0

Verdict = Literal["same", "drifted", "unsure"]


def look_of(grey: Image) -> Floats:
    """Rows × columns × terms: weighted logs of the view's light, a cell's share of it, and its contrast four ways.

    A person is smaller than a cell or two, so nobody can be recognised from it.
    """
    small = resized(grey, Size(CELLS.width * CELL_PX + 1, CELLS.height * CELL_PX + 1)).astype(np.float32)
    here, right, below, diagonal = small[:-1, :-1], small[:-1, 1:], small[1:, :-1], small[1:, 1:]
    layers = np.abs([here, right - here, below - here, diagonal - here, right - below])
    means = np.dstack([cv2.resize(layer, CELLS, interpolation=cv2.INTER_AREA) for layer in layers])
    light = means[..., :1] + DARK_LEVELS
    overall = np.full_like(light, np.log(np.median(light)))
    contrasts = np.log(means[..., 1:] / light + FLAT_CONTRAST)
    return np.dstack([LIGHT_WEIGHT * overall, np.log(light) - overall, CONTRAST_WEIGHT * contrasts])


def colour_of(picture: Picture) -> float:
    """The mean difference between a pixel's channels, in levels."""
    return float(np.ptp(picture.bgr(COLOUR_SIZE), axis=2).mean())


class Sampler:
    """Keeps an even random sample of a stream's looks, in order, however long it runs."""

    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._looks: list[Floats] = []
        self._offered = 0
        self._due_in_s = 0.0
        self._colours: tuple[float, ...] = ()
        self._coloured_s = -math.inf

    def add_colour(self, frame: Frame) -> None:
        """Give it every frame. It keeps the least and the most colour that there was."""
        if abs(frame.time_s - self._coloured_s) >= COLOUR_EVERY_S:
            colours = (*self._colours, colour_of(frame.picture))
            self._colours, self._coloured_s = (min(colours), max(colours)), frame.time_s

    def add(self, observation: Observation) -> None:
        if observation.grey is not None:
            self.add_picture(observation.grey, observation.interval_s)

    def add_picture(self, grey: Image, interval_s: float) -> None:
        self._due_in_s -= interval_s
        if self._due_in_s > 0:
            return
        self._due_in_s = max(self._due_in_s + EVERY_S, 0)
        self._offered += 1
        if len(self._looks) == MAX_LOOKS:
            replaced = self._random.integers(self._offered)
            if replaced >= MAX_LOOKS:
                return
            del self._looks[replaced]
        self._looks.append(look_of(grey))

    def arrays(self) -> Arrays:
        looks = np.array(self._looks, np.float16).reshape(-1, CELLS.height, CELLS.width, TERMS)
        return {"looks": looks} | ({"colours": np.array(self._colours, np.float16)} if self._colours else {})


@dataclass(frozen=True)
class Drift:
    """Each part is worked out when it is first asked for. Most footage is the same, and needs no test."""

    old: Floats
    new: Floats

    @cached_property
    def changed(self) -> NDArray[np.bool_]:
        """Rows × columns."""
        return _distances(self.old, self.new) > CHANGED

    @property
    def light(self) -> float:
        """The brightness, over that of the reference."""
        return math.exp((np.median(self.new[:, 0, 0, 0]) - np.median(self.old[:, 0, 0, 0])) / LIGHT_WEIGHT)

    @cached_property
    def test(self) -> Outcome:
        return two_sample_test(_dealt(self.old), _dealt(self.new), _classifiers, _correlation(self.old))

    @property
    def share(self) -> float:
        return float(self.changed.mean())

    @property
    def verdict(self) -> Verdict:
        """Drift must be both large and significant. Large but not significant calls for more footage."""
        return "same" if self.share < MATTERS else "drifted" if self.test.rejects(ALPHA) else "unsure"

    @property
    def places(self) -> Floats:
        """A box around each patch of changed cells, largest first, in fractions of the picture."""
        labels, _ = ndimage.label(self.changed, np.ones((3, 3)))
        boxes = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)]
        order = np.argsort(-np.bincount(labels.ravel())[1:], kind="stable")
        return np.asarray(np.reshape(boxes, (-1, 4))[order] / (*CELLS, *CELLS))


def comparable(sample: Arrays) -> bool:
    looks = sample.get("looks", np.empty(0))
    shaped = looks.shape[1:] == (CELLS.height, CELLS.width, TERMS)
    return shaped and MIN_LOOKS <= len(looks) <= MAX_LOOKS and bool(np.isfinite(looks).all())


def compare(reference: Arrays, sample: Arrays) -> Drift:
    """Of two `comparable` samples. The same two always give the same answer."""
    return Drift(reference["looks"].astype(np.float32), sample["looks"].astype(np.float32))


def switched(reference: Arrays, picture: Picture) -> Literal["infrared", "colour"] | None:
    """To what the camera has switched, if the reference has none of it. The grey picture need not show that."""
    if reference.get("colours", np.empty(0)).shape != (2,):
        return None
    (least, most), colour = reference["colours"], colour_of(picture)
    if colour < GREY_LEVELS and least > COLOUR_LEVELS:
        return "infrared"
    return "colour" if colour > COLOUR_LEVELS and most < GREY_LEVELS else None


def _distances(old: Floats, new: Floats) -> Floats:
    """How far each cell usually lies from the nearest look that it had.

    The nearest, so that a reference of day and night accepts both; usually, so that passers-by don't count.
    """
    old, new = (looks.reshape(len(looks), -1, TERMS).swapaxes(0, 1) for looks in (old, new))
    squares = [
        cdist(its_new, its_old, "sqeuclidean").min(axis=1) for its_old, its_new in zip(old, new, strict=True)
    ]
    return np.sqrt(np.median(squares, axis=1)).reshape(CELLS.height, CELLS.width)


def _dealt(looks: Floats) -> Floats:
    """As rows, with every other block moved to the later half: both halves see every hour, and few are neighbours."""
    blocks = np.array_split(looks.reshape(len(looks), -1), 2 * max(1, len(looks) // (2 * BLOCK_LOOKS)))
    return np.vstack(blocks[::2] + blocks[1::2])


def _correlation(looks: Floats) -> float:
    """Between neighbours. If nothing has drifted, the reference's holds for the new footage too."""
    centred = looks - looks.mean(axis=0)
    correlation = (centred[1:] * centred[:-1]).mean() / ((centred**2).mean() + 1e-9)
    return float(np.clip(correlation, 0, MAX_CORRELATION))


def _classifiers(rows: Floats, is_new: NDArray[np.bool_], asked: Floats) -> Answers:
    """Logistic regression on disjoint subsets of the features, with the origin midway between the classes."""
    middle = (rows[is_new].mean(axis=0) + rows[~is_new].mean(axis=0)) / 2
    spread = np.sqrt((rows[is_new].var(axis=0) + rows[~is_new].var(axis=0)) / 2) + LEAST_SPREAD
    subsets = np.random.default_rng(0).permutation(len(middle)).reshape(CLASSIFIERS, -1)
    rows, asked = (((each - middle) / spread)[:, subsets].swapaxes(0, 1) for each in (rows, asked))
    rows = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)
    signs = np.where(is_new, 1.0, -1.0)
    coefficients, _ = solve(rows @ rows.mT, signs, balanced_costs(signs))
    return np.asarray(np.matvec(asked, np.vecmat(coefficients, rows)) > 0)
