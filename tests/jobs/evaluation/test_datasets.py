import cv2
import numpy as np
import pytest
import scipy.io

from oddwatch.errors import LabelsError
from oddwatch.jobs.evaluation import Span, read_dataset
from oddwatch.video.writing import VideoWriter

PICTURES = np.random.default_rng(0).integers(0, 255, (6, 32, 48, 3), np.uint8)
MASKS = np.zeros((6, 32, 48), np.uint8)
MASKS[[1, 2, 5], 8:16, 12:24] = 1
SPANS = [Span(1, 2), Span(5, 5)]


def write_pictures(folder, pattern, pictures=PICTURES, first=1):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures, first):
        cv2.imwrite(str(folder / pattern.format(number)), picture)


def write_video(path, fps=25):
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, (48, 32), fps) as writer:
        for picture in PICTURES:
            writer.write(picture)


def rate(clip):
    return round(1 / list(clip.frames())[1].time_s)


def assert_labelled(labelled):
    assert labelled.spans == SPANS
    assert [list(track) for track in labelled.tracks] == [[1, 2], [5]]
    assert labelled.tracks[0][1].tolist() == [0.25, 0.25, 0.5, 0.5]


@pytest.fixture
def scene_folder(tmp_path):
    for name in ("train/a.mp4", "test/01.mp4", "test/02.mp4"):
        write_video(tmp_path / name)
    (tmp_path / "labels.CSV").write_text("clip,first_frame,last_frame\n1,1,2\n1,5,5\n")
    (tmp_path / "masks").mkdir()
    np.savez(tmp_path / "masks/01.npz", mask=MASKS.astype(bool))
    return tmp_path


def test_a_scene_folder_may_have_masks_for_only_some_clips(scene_folder):
    (scene,) = read_dataset(scene_folder).scenes
    assert [clip.name for clip in scene.train] == ["a"]
    assert_labelled(scene.test[0])
    assert (scene.test[1].spans, scene.test[1].tracks) == ([], None)


@pytest.mark.parametrize("mask_name", ["{:03}.bmp", "frame{:03}.bmp"])
def test_ucsd_is_read_one_based_at_thirty_frames_a_second_past_its_stray_files(tmp_path, mask_name):
    for name in ("Train/Train001", "Test/Test001", "Test/Test002"):
        write_pictures(tmp_path / name, "{:03}.tif")
    write_pictures(tmp_path / "Test/Test001_gt", mask_name, MASKS * 255)
    for stray in (
        "._UCSDped2.m",
        "UCSDped2.m~",
        ".DS_Store",
        "._Test001",
        "Test001_gt/._001.bmp",
        "Test001/._001.tif",
    ):
        (tmp_path / "Test" / stray).write_bytes(b"\0\5")
    (tmp_path / "Test/UCSDped2.m").write_text(
        "TestVideoFile = {};\n"
        "TestVideoFile{end+1}.gt_frame = [2:3, 6:6];\n"
        "TestVideoFile{end+1}.gt_frame = [1:6];\n"
    )
    (scene,) = read_dataset(tmp_path).scenes
    assert_labelled(scene.test[0])
    assert (scene.test[1].spans, scene.test[1].tracks) == ([Span(0, 5)], None)
    assert rate(scene.train[0]) == rate(scene.test[0].clip) == 30


def test_avenue_takes_its_labels_from_its_masks(tmp_path):
    write_video(tmp_path / "training_videos/01.avi")
    write_video(tmp_path / "testing_videos/01.avi")
    with pytest.raises(LabelsError, match="unpack Avenue's ground truth"):
        read_dataset(tmp_path)
    cells = np.empty((1, len(MASKS)), object)
    cells[0, :] = list(MASKS)
    (folder := tmp_path / "ground_truth_demo/testing_label_mask").mkdir(parents=True)
    scipy.io.savemat(folder / "1_label.mat", {"volLabel": cells})
    (scene,) = read_dataset(tmp_path).scenes
    assert len(scene.train) == 1
    assert_labelled(scene.test[0])


def test_shanghaitech_is_a_scene_for_each_prefix_at_its_training_videos_rate(tmp_path):
    for name in ("01_001", "01_002", "02_001", "13_001"):
        write_video(tmp_path / f"training/videos/{name}.avi", fps=24)
    for name in ("01_0014", "02_0128"):
        write_pictures(tmp_path / "testing/frames" / name, "{:03}.jpg", first=0)
        for folder, labels in (("test_frame_mask", MASKS.max(axis=(1, 2))), ("test_pixel_mask", MASKS)):
            (tmp_path / "testing" / folder).mkdir(exist_ok=True)
            np.save(tmp_path / "testing" / folder / name, labels)
    scenes = read_dataset(tmp_path).scenes
    assert [(scene.name, len(scene.train), len(scene.test)) for scene in scenes] == [
        ("01", 2, 1),
        ("02", 1, 1),
    ]
    assert_labelled(scenes[1].test[0])
    assert rate(scenes[1].test[0].clip) == 24
    assert [scene.name for scene in read_dataset(tmp_path, only="2").scenes] == ["02"]
    with pytest.raises(LabelsError, match="it has: 01, 02"):
        read_dataset(tmp_path, only="13")


@pytest.mark.parametrize("kept_bytes", [0, 3, 200])
def test_a_damaged_mask_file_is_named(scene_folder, kept_bytes):
    path = scene_folder / "masks/01.npz"
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(LabelsError, match=r"01\.npz can't be read"):
        read_dataset(scene_folder)


def test_a_folder_of_another_layout_is_told_what_is_expected(tmp_path):
    with pytest.raises(LabelsError, match="train/, test/ and labels"):
        read_dataset(tmp_path)


def test_a_label_that_lies_past_its_clip_is_refused(scene_folder):
    labelled = read_dataset(scene_folder).scenes[0].test[0]
    with pytest.raises(LabelsError, match="from 5 to 5 frames holds no frame; the clip runs from 0 to 3"):
        labelled.events(np.arange(4), np.arange(4) / 25)


def test_ped2_has_its_published_count_of_abnormal_frames(test_data):
    (scene,) = read_dataset(test_data / "footage/ped2").scenes
    assert sum(span.last - span.first + 1 for clip in scene.test for span in clip.spans) == 1648
    assert sum(len({frame for track in clip.tracks for frame in track}) for clip in scene.test) == 1648
