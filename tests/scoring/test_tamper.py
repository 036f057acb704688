import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.scoring.tamper import KEEP_EVERY_S, TamperWatch, is_same_view
from oddwatch.types import Frame, Size
from oddwatch.video.plaza import NIGHT, Oddity, Plaza
from oddwatch.video.plaza.light import lit
from oddwatch.video.sources import open_source
from support import conditions

FPS = 2
CHANGE_S = 4
SIZE = Size(320, 240)


@pytest.fixture(scope="module", params=["plaza", "ped2", "ped1", "umn-lawn", "umn-indoor"])
def scene(request):
    """Four seconds of a scene, played forwards and backwards for 24."""
    if request.param == "plaza":
        frames = Plaza(seed=3, fps=30).clip(4).frames()
    else:
        folder = request.getfixturevalue("test_data") / "footage" / request.param / "train"
        frames = open_source(folder)[0].frames()
    images = [frame.picture.bgr(SIZE) for frame in itertools.islice(frames, 0, 120, 30 // FPS)]
    return list(itertools.islice(itertools.cycle(images + images[-2:0:-1]), 24 * FPS))


def as_frames(images):
    return [Frame(index, index / FPS, ArrayPicture(image)) for index, image in enumerate(images)]


def changed(images, change, until_s=None):
    span = range(CHANGE_S * FPS, (until_s or 10**6) * FPS)
    return as_frames(change(image) if index in span else image for index, image in enumerate(images))


def findings(frames, watch=None):
    watch = watch or TamperWatch()
    states = []
    for frame in frames:
        watch.look(frame)
        states.append(watch.tamper)
    return [state for state, _ in itertools.groupby(states)]


def covered(image):
    glow = np.linspace(30, 70, image.shape[1])[None, :, None]
    return (glow + np.random.default_rng(int(image.sum())).normal(0, 2, image.shape)).astype(np.uint8)


def blurred(image):
    return cv2.GaussianBlur(image, (0, 0), 4)


def panned(image):
    return cv2.warpAffine(image, np.float32([[1, 0, 32], [0, 1, 0]]), SIZE, borderMode=cv2.BORDER_REFLECT)


def pointed_elsewhere(image):
    return cv2.resize(cv2.transpose(image), SIZE)


@pytest.mark.parametrize(
    ("change", "tamper"),
    [(covered, "covered"), (blurred, "blurred"), (panned, "turned"), (pointed_elsewhere, "turned")],
)
def test_tampering_is_found_once_and_ends_when_it_is_undone(scene, change, tamper):
    assert findings(changed(scene, change, until_s=16)) == [None, tamper, None]


def test_a_picture_that_stops_in_mid_stride_is_frozen(scene):
    assert findings(changed(scene, lambda _: scene[CHANGE_S * FPS], until_s=17)) == [None, "frozen", None]


def test_a_frozen_picture_that_is_encoded_anew_is_doubted_before_it_looks_like_lingering():
    frames = list(Plaza(seed=3, fps=5).clip(7).frames())
    stuck = [replace(frame, picture=frames[min(frame.index, 10)].picture) for frame in frames]
    watch = TamperWatch()
    findings(conditions.heavy_compression(stuck, crf=23), watch)
    assert watch.view_in_doubt


def test_a_scene_that_empties_is_not_frozen():
    plaza = Plaza(density=0, oddities=(Oddity("runner", 1),), fps=FPS)
    assert findings(plaza.clip(40).frames()) == [None]


def test_a_noiseless_yard_with_a_passer_by_each_quarter_hour_is_taken_for_frozen_only_once():
    yard = Plaza(density=0).draw(0)
    visited = cv2.rectangle(yard.copy(), (5, 150), (25, 210), (255, 255, 255), -1)
    watch = TamperWatch()

    def frames(times_s):
        return (Frame(s, s, ArrayPicture(yard if s % 900 else visited)) for s in times_s)

    assert findings(frames(range(0, 3630, 30)), watch) == [None, "frozen", None]
    assert findings(frames(range(3631, 5000, 30)), watch) == [None, "frozen"]


def test_a_car_that_slows_and_parks_in_an_empty_yard_is_not_frozen():
    yard = Plaza(density=0).draw(0)
    steps_px = [24] * 8 + [20, 14, 8, 3] + [0] * 30
    images = [
        cv2.rectangle(yard.copy(), (left, 170), (left + 90, 210), (30, 30, 30), -1)
        for left in itertools.accumulate(steps_px)
    ]
    assert findings(as_frames(images)) == [None]


def test_something_that_passes_the_lens_is_not_tampering(scene):
    assert findings(changed(scene, covered, until_s=CHANGE_S + 3)) == [None]


@pytest.mark.parametrize(
    "light",
    [
        lambda image: cv2.convertScaleAbs(image, alpha=0.12),
        lambda image: cv2.convertScaleAbs(image, alpha=1.8),
        lambda image: lit(image, NIGHT),
        lambda image: 255 - image,
    ],
    ids=["lights off", "floodlight", "infrared", "dark and light swapped"],
)
def test_a_change_of_light_is_not_tampering(scene, light):
    assert findings(changed(scene, light, until_s=14)) == [None]


@pytest.mark.parametrize("name", ["flicker", "sensor_noise", "rain", "camera_shake"])
def test_weather_that_comes_and_goes_is_not_tampering(scene, name):
    clear = as_frames(scene)
    assert findings([*clear[:8], *conditions.CONDITIONS[name](clear[8:28]), *clear[28:]]) == [None]


def test_a_new_watch_goes_on_from_the_usual_view_of_the_last(scene):
    before = TamperWatch()
    findings(as_frames(scene[:4]), before)
    kept, turned = before.view_to_keep(), as_frames(map(panned, scene))
    assert findings(as_frames(lit(image, NIGHT) for image in scene), TamperWatch(kept)) == [None]
    assert findings(turned, TamperWatch(kept)) == [None, "turned"]
    assert findings(turned, after := TamperWatch()) == [None]
    assert (is_same_view(kept, kept), is_same_view(kept, after.view_to_keep())) == (True, False)


@pytest.mark.parametrize("zone", [np.s_[:60, :80], np.s_[:, 50:], np.s_[40:, :]])
def test_a_kept_view_holds_nothing_of_a_blanked_zone_and_still_tells_views_apart(scene, zone):
    def blanked(grey):
        grey[zone] = 0
        return grey

    findings(as_frames(scene), before := TamperWatch())
    kept = before.view_to_keep(blanked)

    assert not np.frombuffer(kept, np.uint8).reshape(120, 160)[zone].any()
    assert findings(as_frames(scene), TamperWatch(kept)) == [None]
    assert findings(as_frames(map(pointed_elsewhere, scene[:14])), TamperWatch(kept))[-1] is not None


def test_a_watch_that_ended_by_night_knows_the_day_though_the_two_have_nothing_in_common():
    day = Plaza(density=0).draw(0)
    night = pointed_elsewhere(day) // 3
    day, watch, kept = cv2.resize(day, SIZE), TamperWatch(), []
    for index, dusk in enumerate(np.linspace(0, 1, round(FPS * KEEP_EVERY_S) + 1)):
        image = cv2.addWeighted(day, 1 - dusk, night, dusk, 0)
        watch.look(Frame(index, index / FPS, ArrayPicture(image)))
        kept.append(watch.view_to_keep())
    by_day, by_night = filter(None, kept)
    assert findings(as_frames([night] * 14), TamperWatch(by_day))[-1] is not None
    for image in day, night:
        assert findings(as_frames([image] * 14), TamperWatch(by_night)) == [None]
