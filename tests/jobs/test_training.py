import http.server
import threading
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import pytest

import oddwatch
from oddwatch.errors import ModelError, SettingsError, SourceError, TrainingError
from oddwatch.jobs import weights as detector_weights
from oddwatch.jobs.evaluation import evaluate
from oddwatch.jobs.training.sources import size_and_rate, watched
from oddwatch.scoring.presets import PRESETS, Schedule
from oddwatch.store import bundles
from oddwatch.types import Size
from oddwatch.video.plaza import VIEW, Oddity, Plaza
from oddwatch.video.sources import open_source

PED2_BASELINE = {"auroc": 98.3, "auroc_centred": 98.8, "rbdc": 80, "tbdc": 93, "events_caught": 11}


def short(seconds=12, **options):
    return Plaza(seed=1, **options).clip(duration_s=seconds)


def test_ped2_stays_above_its_baseline(ped2_bundle, test_data):
    summary = evaluate(test_data / "footage/ped2", oddwatch.load(ped2_bundle)).summary

    assert {
        name: getattr(summary, name)
        for name, least in PED2_BASELINE.items()
        if getattr(summary, name) < least
    } == {}
    assert summary.false_alerts == 0


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        model = oddwatch.train(short(), preset="lite", seed=seed, out=tmp_path / name)

    assert (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()
    first = bundles.read(tmp_path / "first").gmm_dae
    assert any((array != first[name]).any() for name, array in model.bundle.gmm_dae.items())


def test_too_little_footage_is_told_how_much_is_needed(tmp_path):
    with pytest.raises(TrainingError, match=r"3\.9 s .* at least 10 s"):
        oddwatch.train(short(4), preset="lite", out=tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_repeated_footage_counts_once():
    notes = []
    with pytest.raises(TrainingError, match="too little"):
        oddwatch.train([short(4)] * 8, preset="lite", note=notes.append)
    assert "repeat" in notes[0]


def test_most_of_the_footage_sets_the_size_and_rate_and_another_view_is_refused():
    small, most = short(2, size=Size(160, 90), fps=5), short(2, fps=60)

    assert size_and_rate([small, most]) == (VIEW, 60)
    with pytest.raises(TrainingError, match="270×480"):
        size_and_rate([short(2, size=Size(270, 480)), most])


def test_a_camera_that_drops_out_is_watched_on_and_what_it_gave_is_kept():
    connections, notes = iter([3, 0, 4]), []

    def frames():
        yield from islice(short().frames(), 15 * next(connections, 0))
        raise SourceError("the stream broke off")

    seen = list(watched(SimpleNamespace(name="gate", frames=frames), 60, notes.append, sleep=lambda _: None))

    assert [index for index, frame in enumerate(seen) if frame.after_gap] == [0, 45]
    assert (len(seen), seen[-1].time_s) == (105, pytest.approx(7, abs=0.2))
    assert "did not come back" in notes[-1]


def test_a_file_that_is_not_a_bundle_is_never_overwritten(tmp_path):
    (tmp_path / "footage.mp4").write_bytes(b"precious")
    with pytest.raises(SettingsError, match="not a bundle"):
        oddwatch.train(short(), preset="lite", out=tmp_path / "footage.mp4")


def test_after_ten_empty_minutes_one_walker_alerts():
    model = oddwatch.train(short(600, density=0, fps=5), preset="lite")

    assert model.score(Plaza(density=0, fps=5).clip(duration_s=10)).events == []
    walker = Plaza(density=0, fps=5, oddities=(Oddity("walker", 2),)).clip(duration_s=22)
    assert len(model.score(walker).events) == 1


def test_a_runner_in_the_training_footage_is_left_out_and_does_not_blind_the_model():
    notes = []
    model = oddwatch.train(short(60, oddities=(Oddity("runner", 30),)), preset="lite", note=notes.append)

    (left_out,) = model.bundle.summary()["left_out"]
    assert 27 < left_out["start_s"] < 32 < 35 < left_out["end_s"] < 40
    assert "left out" in notes[0]
    runner = Plaza(seed=2, oddities=(Oddity("runner", 1),)).clip(duration_s=8)
    assert [event.reason for event in model.score(runner).events] == ["speed"]


def test_a_bundle_says_what_rate_of_false_alerts_its_footage_supports(plaza_bundle):
    summary = bundles.read(plaza_bundle).summary()

    assert summary["false_alerts_per_day_asked"] == 5
    assert summary["false_alerts_per_day"] == pytest.approx(86_400 / summary["footage_s"] / 2, rel=0.01)


def test_the_paper_preset_trains_on_a_short_schedule_and_scores(test_data, weights, tmp_path):
    preset = replace(PRESETS["paper"], objects_hz=3, cpu_schedule=Schedule(batch=4, epochs=1, max_steps=20))
    clips, notes = open_source(test_data / "footage/ped2/train")[:3], []
    options = {"preset": preset, "weights": weights, "device": "cpu", "note": notes.append}
    oddwatch.train(clips, out=tmp_path / "paper", **options)

    assert any("with no GPU" in note for note in notes)
    results = oddwatch.load(tmp_path / "paper").score(test_data / "footage/ped2/test/09.mp4").frames
    assert set(results[0].cues) == {
        "appearance_psnr",
        "motion_psnr",
        "appearance_likelihood",
        "motion_likelihood",
    }
    assert len({result.score for result in results}) > 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "fast"}, "default, lite, paper"),
        ({"false_alerts_per_day": 0}, "above 0"),
        ({"seed": -1}, "seed"),
    ],
)
def test_an_unusable_option_is_named(options, message):
    with pytest.raises(SettingsError, match=message):
        oddwatch.train(short(), **options)


def test_a_file_that_is_not_weights_is_refused(tmp_path):
    (tmp_path / "page.pt").write_text("<html>")
    with pytest.raises(ModelError, match=r"not the \.pt weights"):
        oddwatch.train(short(), weights=tmp_path / "page.pt")
    with pytest.raises(ModelError, match="no such file"):
        oddwatch.train(short(), weights="yolo11s.pt")


class TestOfficialWeights:
    @pytest.fixture
    def served(self, tmp_path, monkeypatch):
        """The file that stands at the weights' address, once a test has written it."""

        def handler(*arguments):
            return http.server.SimpleHTTPRequestHandler(*arguments, directory=tmp_path)

        with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            monkeypatch.setattr(
                detector_weights, "OFFICIAL_URL", f"http://127.0.0.1:{server.server_port}/w.pt"
            )
            monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
            monkeypatch.delenv("ODDWATCH_WEIGHTS", raising=False)
            yield tmp_path / "w.pt"
            server.shutdown()

    def test_they_are_downloaded_once(self, served, monkeypatch):
        served.write_bytes(b"abc")
        abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
        monkeypatch.setattr(detector_weights, "OFFICIAL_SHA256", abc)
        path = detector_weights.official_weights()
        served.unlink()

        assert detector_weights.official_weights() == path
        assert path.read_bytes() == b"abc"

    def test_a_download_that_differs_is_an_error_and_is_not_kept(self, served):
        served.write_bytes(b"something else")
        with pytest.raises(ModelError, match="checksum"):
            oddwatch.train(short())
        assert not list(served.parent.glob("cache/**/*.pt"))

    def test_without_them_lite_stands_in_only_if_no_preset_was_named(self, served):
        with pytest.raises(ModelError, match=r"--weights, or use --preset lite"):
            oddwatch.train(short(), preset="default")

        notes = []
        assert oddwatch.train(short(density=0), note=notes.append).bundle.summary()["preset"] == "lite"
        assert "lite preset" in notes[0]
