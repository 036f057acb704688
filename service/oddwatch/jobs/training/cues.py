"""Fits the cues, and measures each stretch of the footage with cues that left it out."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from oddwatch.jobs.training.footage import FOLDS, Footage, Stretch
from oddwatch.jobs.training.terms import add_terms
from oddwatch.scoring import calibration
from oddwatch.scoring.cues.base import Cue, Findings, Scene
from oddwatch.scoring.fusion import Fusion, Scale
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats

MAX_ODD_SHARE = 0.2
"""What fills more of the footage than this is part of its normal."""


class CrossValidation:
    def __init__(
        self,
        cues: Sequence[type[Cue]],
        scene: Scene,
        footage: Footage,
        stretches: Sequence[Stretch],
        terms: Mapping[Stretch, Floats],
    ) -> None:
        self._types, self._footage, self._stretches, self._terms = cues, footage, stretches, terms
        folds = [[cue.tally([], scene) for cue in cues] for _ in range(FOLDS)]
        for stretch, observations in self._read():
            fold = footage.fold(stretch)
            folds[fold] = [
                _sum([old, cue.tally(observations, scene)])
                for cue, old in zip(cues, folds[fold], strict=True)
            ]
        tallies = list(zip(*folds, strict=True))
        self.tallies = {cue.name: _sum(own) for cue, own in zip(cues, tallies, strict=True)}
        self._left_out = [
            [cue(_sum(own[:fold] + own[fold + 1 :]), scene) for cue, own in zip(cues, tallies, strict=True)]
            for fold in range(FOLDS)
        ]
        highest: list[list[Floats]] = [[] for _ in cues]
        for _, measured in self._measured():
            for values, findings in zip(highest, zip(*measured, strict=True), strict=True):
                values.append(np.array([each.values.max() for each in findings if each and len(each.values)]))
        self._highest = [np.concatenate(values) for values in highest]

    def _read(self) -> Iterator[tuple[Stretch, list[Observation]]]:
        for stretch, observations in self._footage.read(self._stretches):
            if stretch in self._terms:
                add_terms(observations, self._terms[stretch])
            yield stretch, observations

    def _measured(self) -> Iterator[tuple[list[Observation], list[list[Findings | None]]]]:
        for fold, run in groupby(self._read(), lambda read: self._footage.fold(read[0])):
            cues = [cue.start() for cue in self._left_out[fold]]
            for _, observations in run:
                yield observations, [[cue.measure(each) for cue in cues] for each in observations]

    def scales(self, *, wary: bool = False) -> dict[str, Scale]:
        footage = self._footage
        return calibration.scales_of(
            self._types, self._highest, footage.tick_s, footage.duration_s, wary=wary
        )

    def levels(self, scales: Mapping[str, Scale]) -> Floats:
        """At each tick, the highest threshold at which an event would have been open."""
        fusion = Fusion(self._left_out[0], scales)
        evidence = [
            np.array(
                [min(each.smoothed, each.evidence.max(initial=0)) for each in map(fusion.fuse, *stretch)]
            )
            for stretch in self._measured()
        ]
        return calibration.sustained(np.concatenate(evidence), self._footage.tick_s)

    def oddities(self) -> list[list[Stretch]]:
        """The oddest runs of stretches, if they are far odder than the rest can account for."""
        levels = self.levels(self.scales(wary=True))
        starts = np.cumsum([0, *(stretch.ticks for stretch in self._stretches[:-1])])
        highest = np.maximum.reduceat(levels, starts)
        runs = []
        # An incident spans the stretches around its peak that stay well above the usual.
        raised = highest > max(2 * np.median(highest), calibration.LEAST_EVIDENCE)
        for run in np.split(np.arange(len(raised)), np.flatnonzero(np.diff(raised)) + 1):
            if raised[run[0]]:
                runs.append(run)
        runs = sorted(runs, key=lambda run: -highest[run].max())[: calibration.ODDITIES]
        rest = np.ones(len(highest), bool)
        rest[np.concatenate([np.empty(0, int), *runs])] = False
        others = calibration.peaks_of(
            levels * np.repeat(rest, np.diff([*starts, len(levels)])), self._footage.tick_s
        )
        level = calibration.oddity_level(np.concatenate([[highest[run].max() for run in runs], others]))
        odd = [[self._stretches[index] for index in run] for run in runs if highest[run].max() > level]
        odd_s = sum(stretch.duration_s for run in odd for stretch in run)
        return odd if odd_s <= MAX_ODD_SHARE * self._footage.duration_s else []


def _sum(tallies: Sequence[Arrays]) -> Arrays:
    return {name: np.sum([tally[name] for tally in tallies], axis=0) for name in tallies[0]}
