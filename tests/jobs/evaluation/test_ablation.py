import numpy as np

from oddwatch.jobs.evaluation.ablation import Objects, row


def objects(frames, truth):
    terms = np.reshape([terms for frame in frames for terms in frame], (-1, 4)).astype(float)
    return Objects(
        terms, np.array([len(frame) for frame in frames]), np.array(truth), [np.arange(len(frames))]
    )


def test_a_frame_takes_its_highest_object_and_not_the_highest_of_each_term():
    scene = objects([[], [[3, 0, 0, 0], [0, 3, 0, 0]], [], [[2, 2, 0, 0]], [[0, 0, 9, 9]], []], [False] * 6)
    assert scene.scores([0, 1], np.ones(2)).tolist() == [0, 0.75, 0, 1, 0, 0]


def test_each_scene_gets_its_own_weights_and_scale():
    scenes = {
        "a": objects([[[0, 50, 0, 0]], [[1, 0, 0, 0]]], [False, True]),
        "b": objects([[[5000, 100, 0, 0]], [[0, 200, 0, 0]]], [False, True]),
    }
    result = row("both", scenes, [0, 1], 0.0)
    assert result.auroc == 100
    assert result.weights == {
        "a": {"appearance_psnr": 1, "motion_psnr": 0},
        "b": {"appearance_psnr": 0, "motion_psnr": 1},
    }
