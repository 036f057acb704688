"""Notices that a camera's scene is not the one its model learned, and keeps that from flooding the user."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from oddwatch.live.ingest import Arrival
from oddwatch.live.stills import blanked
from oddwatch.scoring import drift
from oddwatch.scoring.bundle import Bundle
from oddwatch.settings import CameraSettings
from oddwatch.types import Event, Floats

CHECK_EVERY_S = 10.0
CHECKS_TO_CONFIRM = 2
"""A lorry that fills the view for one check is no new scene."""
UNSURE_CHECKS_TO_CONFIRM = 6
"""Doubt mutes cues, so doubt that the test can't settle must end in a notice and in relearning."""
SUDDEN_SHARE = 0.5
"""A single look that differs in this much of the view shows another light, and not something passing."""
SETTLED_S = 3600.0
"""Of the clock. A notice lasts until the scene has been familiar for this long, so that an evening gives one."""
BY_LOOKS = frozenset({"appearance", "object", "motion"})
"""Reasons that go by how things look, which another light changes for everyone."""
RATION_S = 3600.0
"""Of the clock. A rearranged yard makes everyone's path odd, so each such reason alerts only this often."""
UNRATIONED = "speed"
"""Running is odd in any light and any layout."""


class SceneWatch:
    def __init__(self) -> None:
        self.bundle: Bundle | None = None
        """What to score with: the model's own bundle, or a wary one."""
        self.changed = False
        self.notice: str | None = None
        self._own: Bundle | None = None
        self._wary: Bundle | None = None
        self._blanking: CameraSettings | None = None
        self._watching = self._relearns = self._in_doubt = False
        self._looks: deque[Floats] = deque(maxlen=round(CHECK_EVERY_S / drift.EVERY_S))
        self._looked_s = self._checked_s = self._changed_at = -math.inf
        self._drifted_checks = self._unsure_checks = 0
        self._admitted: set[int] = set()
        self._rationed_at: dict[str, float] = {}

    def follow(
        self, bundle: Bundle | None, *, watching: bool, relearns: bool, blanking: CameraSettings | None
    ) -> None:
        """Only a camera that relearns turns wary, since any other would stay so for good.

        `blanking` has the zones that were blanked in the bundle's footage.
        """
        if bundle is not self._own:
            self._own, self._wary = bundle, bundle and _without_looks(bundle)
            self._checked_s = -math.inf
        self._watching = watching and bundle is not None and drift.comparable(bundle.sample)
        self._relearns, self._blanking = relearns, blanking
        if not self._watching:
            self.changed, self._in_doubt, self._drifted_checks, self.notice = False, False, 0, None
            self._looks.clear()
        self._choose()

    def look(self, arrival: Arrival, *, urgently: bool) -> None:
        """Give it every frame of the usual view, and urgently if an event starts there."""
        frame, own = arrival.frame, self._own
        if not self._watching or (frame.time_s - self._looked_s < drift.EVERY_S and not urgently):
            return
        assert own is not None and own.size is not None  # noqa: PT018
        grey = frame.picture.grey(own.size)
        look = drift.look_of(blanked(grey.copy(), self._blanking) if self._blanking else grey)
        self._looked_s = frame.time_s
        if urgently and not self._in_doubt and self._compare([look] * drift.MIN_LOOKS).share >= SUDDEN_SHARE:
            self._in_doubt, self._checked_s = True, frame.time_s
            self._looks.clear()
        self._looks.append(look)
        if frame.time_s - self._checked_s >= CHECK_EVERY_S and len(self._looks) >= drift.MIN_LOOKS:
            self._checked_s = frame.time_s
            self._check(arrival)
        self._choose()

    def admitted(self, events: tuple[Event, ...], at: float) -> tuple[Event, ...]:
        """Those that may alert. The others count as part of the new scene, and are learned."""
        kept = []
        for event in events:
            if event.id in self._admitted or (event.state != "ended" and self._admits(event.reason, at)):
                kept.append(event)
                self._admitted.add(event.id)
            if event.state == "ended":
                self._admitted.discard(event.id)
        return tuple(kept)

    def _admits(self, reason: str, at: float) -> bool:
        if self.bundle is self._own or reason == UNRATIONED:
            return True
        if reason in BY_LOOKS or at - self._rationed_at.get(reason, -math.inf) < RATION_S:
            return False
        self._rationed_at[reason] = at
        return True

    def _compare(self, looks: list[Floats]) -> drift.Drift:
        assert self._own is not None
        return drift.compare(self._own.sample, {"looks": np.array(looks)})

    def _check(self, arrival: Arrival) -> None:
        assert self._own is not None
        found, at = self._compare(list(self._looks)), arrival.at
        switch = drift.switched(self._own.sample, arrival.frame.picture)
        verdict = "drifted" if switch else self._verdict(found)
        self._unsure_checks = self._unsure_checks + 1 if verdict == "unsure" and self._in_doubt else 0
        if self._unsure_checks >= UNSURE_CHECKS_TO_CONFIRM:
            self._drifted_checks = CHECKS_TO_CONFIRM
        elif verdict != "unsure":
            self._drifted_checks = self._drifted_checks + 1 if verdict == "drifted" else 0
        self.changed = self._drifted_checks >= CHECKS_TO_CONFIRM
        self._in_doubt = self.changed or (self._in_doubt and verdict != "same")
        if self.changed:
            self._changed_at = at
            sequel = (
                "the camera is relearning it" if self._relearns else "train its model on this footage too"
            )
            how = f"to {switch}" if switch else f"in {found.share:.0%} of the view"
            self.notice = self.notice or f"the scene has changed {how}; {sequel}"
        elif at - self._changed_at >= SETTLED_S:
            self.notice = None

    def _verdict(self, found: drift.Drift) -> drift.Verdict:
        """Once the scene has changed, "unsure" acts as "drifted" does, which spares a whole night of tests."""
        return "drifted" if self.changed and found.share >= drift.MATTERS else found.verdict

    def _choose(self) -> None:
        self.bundle = self._wary if self._in_doubt and self._relearns else self._own


def _without_looks(bundle: Bundle) -> Bundle:
    muted = {cue.name: 0.0 for cue in bundle.preset.cues if cue.reason in BY_LOOKS}
    return replace(bundle, calibration=bundle.calibration.reweighted(muted))
