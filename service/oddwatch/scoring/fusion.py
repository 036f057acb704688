"""From each cue's findings to the evidence against each thing in view."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oddwatch.scoring import boxes as geometry
from oddwatch.scoring.cues.base import NO_FINDINGS, Cue, Findings
from oddwatch.scoring.observer import Observation
from oddwatch.scoring.rules import NO_RULES, Rules
from oddwatch.types import Floats, Ints

SUSPECTS_PER_CUE = 6
SAME_THING = 0.4
"""Findings of different cues are of one thing when this much of the smaller box lies in the larger."""
REASON_SHARE = 0.1
"""A verdict applies to a thing that owes this much of its evidence to the verdict's reason."""
FADE = 0.3
"""What is left, each tick, of a held finding in whose box nothing moves any more: its object has left."""
CLEAR_SPREADS = 1.7
"""A cue this far above its normal values may name the reason, however little it weighs."""
FIRST_FRAME_SHARE = 0.6
SMOOTHING_S = 0.12
SMOOTHING_FLOOR = 0.5
"""Evidence is averaged as the log of itself plus this, so that a high peak leaves no long tail."""


@dataclass(frozen=True, slots=True)
class Scale:
    """How one cue's highest value in a frame is spread on normal footage that it was not fitted on."""

    centre: float
    spread: float
    weight: float = 1.0

    def evidence(self, values: Floats) -> Floats:
        """Near 0 for a usual value; for an unusual one, its distance from the centre in spreads."""
        return np.asarray(self.weight * np.logaddexp(0, (values - self.centre) / self.spread))


class Suspects(NamedTuple):
    """The oddest things in view. Several cues may each name the same thing."""

    boxes: Floats
    parts: Floats
    """Suspects × cues: each cue's evidence against it."""
    sources: Ints
    """Suspects × cues: the suspect whose finding gave that evidence."""
    notes: Floats
    evidence: Floats
    smoothed: float
    """The frame's evidence: the highest of each tick, averaged over the last moments."""


class Fusion:
    """One stream's state: the findings that hold between the detector's ticks, and the running average."""

    def __init__(self, cues: Sequence[Cue], scales: Mapping[str, Scale]) -> None:
        self.cues = [cue.start() for cue in cues]
        self._scales = [scales[cue.name] for cue in cues]
        self._held = [NO_FINDINGS] * len(cues)
        self._size = np.array(cues[0].scene.grid.size)
        self._sum = self._weight = 0.0

    def step(self, observation: Observation, rules: Rules = NO_RULES, threshold: float = 1.0) -> Suspects:
        return self.fuse(observation, [cue.measure(observation) for cue in self.cues], rules, threshold)

    def fuse(
        self,
        observation: Observation,
        measured: Sequence[Findings | None],
        rules: Rules = NO_RULES,
        threshold: float = 1.0,
    ) -> Suspects:
        if not observation.interval_s:
            self._held = [NO_FINDINGS] * len(self.cues)
            self._sum = self._weight = 0.0
        self._held = held = [
            old if new is None else self._oddest(new, scale, rules)
            for old, new, scale in zip(self._held, measured, self._scales, strict=True)
        ]
        counts = [len(findings.values) for findings in held]
        if not any(counts):
            nothing = np.empty((0, len(held)))
            smoothed = self._smooth(0.0, observation, threshold)
            return Suspects(
                geometry.NO_BOXES, nothing, nothing.astype(int), nothing[:, 0], nothing[:, 0], smoothed
            )

        boxes = np.concatenate([findings.boxes for findings in held])
        owners = np.repeat(np.arange(len(held)), counts)
        stale = np.array([new is None for new in measured])[owners]
        values = np.concatenate([findings.values for findings in held])
        if stale.any():
            boxes[stale], still_moving = observation.movers.carried(boxes[stale], observation.interval_s)
            values[stale] *= np.where(still_moving, 1, FADE)
            ends = np.cumsum(counts).tolist()
            for index, (start, end) in enumerate(pairwise([0, *ends])):
                held[index] = Findings(boxes[start:end], values[start:end], held[index].notes)

        same = geometry.overlap(boxes, boxes) >= SAME_THING
        offered = (same * values)[:, None, :]
        offered = offered * (owners == np.arange(len(held))[:, None])
        parts, sources = offered.max(axis=2), offered.argmax(axis=2)
        if rules.verdicts:
            total = parts.sum(axis=1)
            xy, reasons = geometry.centres(boxes) / self._size, np.array([cue.reason for cue in self.cues])
            for reason in {verdict.reason for verdict in rules.verdicts}:
                # A cyclist is odd in speed and in looks, and whichever is ahead names the event.
                for_it = parts[:, reasons == reason].sum(axis=1) >= REASON_SHARE * total
                parts[for_it & rules.excuses(reason, xy, total / threshold)] = 0
        evidence = parts.sum(axis=1)
        notes = np.concatenate([findings.notes for findings in held if findings.notes is not None])
        return Suspects(
            boxes,
            parts,
            sources,
            notes,
            evidence,
            self._smooth(float(evidence.max()), observation, threshold),
        )

    def main_cue(self, parts: Floats) -> int:
        """The cue that best says why a suspect is odd: its strongest, or one that explains that."""
        strongest = int(parts.argmax())
        reason = self.cues[strongest].reason
        clear = parts > [CLEAR_SPREADS * scale.weight for scale in self._scales]
        explaining = (i for i, cue in enumerate(self.cues) if cue.explains == reason and clear[i])
        return next(explaining, strongest)

    def _oddest(self, findings: Findings, scale: Scale, rules: Rules) -> Findings:
        """A cue's highest findings outside the ignored zones, with evidence in place of their values."""
        if not len(findings.values):
            return NO_FINDINGS
        order = np.argsort(-findings.values, kind="stable")
        if rules.ignored:
            order = order[~rules.ignores(geometry.centres(findings.boxes[order]) / self._size)]
        order = order[:SUSPECTS_PER_CUE]
        notes = findings.values if findings.notes is None else findings.notes
        return Findings(findings.boxes[order], scale.evidence(findings.values[order]), notes[order])

    def _smooth(self, evidence: float, observation: Observation, threshold: float) -> float:
        if not observation.interval_s:
            # With no history a parked car looks like one that arrives, so this stays short of any alert.
            return min(evidence, FIRST_FRAME_SHARE * threshold)
        kept = math.exp(-observation.interval_s / SMOOTHING_S)
        self._sum = kept * self._sum + math.log1p(evidence / SMOOTHING_FLOOR)
        self._weight = kept * self._weight + 1
        return SMOOTHING_FLOOR * math.expm1(self._sum / self._weight)
