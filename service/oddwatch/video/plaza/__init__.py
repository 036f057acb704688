"""A drawn plaza: footage with known answers, for the demo and for tests.

    normal = Plaza(seed=1).clip(duration_s=120)
    runner = Oddity("runner", start_s=3)
    test = Plaza(seed=2, oddities=(runner,)).clip(duration_s=12)
    runner.end_s, runner.box(5.0)              # the ground truth
    DEMO.clip()                                # endless, with an oddity every nine seconds

People walk both ways on a promenade and one way on a lane. Nobody stops, and nobody treads on the lawn.
Every seed, size and rate shows the same view; the seed chooses who passes. A picture is a pure function
of the plaza and the time, and is drawn only if it is looked at.
"""

from oddwatch.video.plaza.ground import VIEW
from oddwatch.video.plaza.light import DAY, DUSK, NIGHT, day_and_night
from oddwatch.video.plaza.oddities import Kind, Oddity
from oddwatch.video.plaza.scene import DEMO, Plaza, PlazaClip

__all__ = ["DAY", "DEMO", "DUSK", "NIGHT", "VIEW", "Kind", "Oddity", "Plaza", "PlazaClip", "day_and_night"]
