import json

import numpy as np
import pytest

from aflakpy import AflakError, AflakWarning, InputFile, Table
from aflakpy_nodes import signs
from tests.support.agreement import assert_agree

POSES = np.random.default_rng(0).uniform(0, 200, (3, 25 + 21 + 21, 2))


def write_video(folder, name, poses):
    for number, pose in enumerate(poses):
        points = np.column_stack([pose, np.ones(len(pose))])
        points[4] *= number != 1  # the wrist is lost for a frame
        keys = (f"{part}_keypoints_2d" for part in ("pose", "hand_left", "hand_right"))
        person = {
            k: p.ravel().tolist() for k, p in zip(keys, np.split(points, [25, 46]), strict=True)
        }
        people = [{"pose_keypoints_2d": [9, 9, 0.1] * 25}, person]
        (folder / f"{name}_{number:012}_keypoints.json").write_text(json.dumps({"people": people}))


def test_openpose_features_ignore_where_the_signer_sits(tmp_path):
    write_video(tmp_path, "far", POSES)
    write_video(tmp_path, "near", 2 * POSES + 30)
    videos = signs.read(InputFile(str(tmp_path)))
    assert [item.name for item in videos] == ["far", "near"]
    first, _, last = POSES[:, 4, 0]
    wrist = videos.items[0].frames[:, videos.columns.index("body/4_x")]
    assert_agree(wrist, [first, (first + last) / 2, last], rtol=1e-7)
    features = signs.keypoint_features(videos)
    assert set(features.streams) == {"body", "left hand", "right hand"}
    assert_agree(*(item.frames for item in features), rtol=1e-7, atol=1e-9)


def test_a_damaged_frame_is_named(tmp_path):
    write_video(tmp_path, "clip", POSES)
    (tmp_path / "clip_000000000001_keypoints.json").write_text('{"people": [')
    with pytest.raises(AflakError, match="clip_000000000001"):
        signs.read(InputFile(str(tmp_path)))


def test_a_table_in_any_order_with_its_words():
    rows = {"Video": np.array([7, 7, 7]), "Frame": np.array([2, 0, 1]), "v": np.array([5.0, 3, 4])}
    words = {"video": np.array([7]), "word": np.array(["go"]), "startframe": np.array([1])}
    video = signs.from_table(Table(rows))
    [item] = signs.annotate(video, Table(words | {"endframe": np.array([1])}))
    assert [(word, frames.item()) for word, frames in item.segments()] == [
        ("", 3),
        ("go", 4),
        ("", 5),
    ]
    with pytest.raises(AflakError, match="empty or outside"):
        signs.annotate(video, Table(words | {"endframe": np.array([0])}))


def test_scaling_is_fitted_to_the_training_set_alone():
    training, other = signs.sentences(), signs.unseen_sentences()
    scaled = signs.standardise(training, other).second
    frames = np.concatenate([item.frames for item in training])
    expected = (other.items[0].frames - frames.mean(axis=0)) / frames.std(axis=0)
    assert_agree(scaled.items[0].frames, expected, rtol=1e-7, atol=1e-9)
    assert len(signs.standardise(training, variance=0.8).training.columns) < len(training.columns)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"offsets": np.uint8([0, 4, 2])}, "must rise"),
        ({"offsets": [0]}, "one more than"),
        ({"labels": [0]}, "there are 2 recordings"),
        ({"labels": [0, -1], "class_names": ["a", "b"]}, "label -1"),
    ],
)
def test_bad_arrays_are_named(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **{"frames": np.ones((4, 2)), "offsets": [0, 2, 4]} | arrays)
    with pytest.raises(AflakError, match=cause):
        signs.read(InputFile(str(tmp_path / "a.npz")))


def test_frames_after_the_last_offset_are_mentioned(tmp_path):
    np.savez(tmp_path / "a.npz", frames=np.ones((5, 2)), offsets=[0, 2])
    with pytest.warns(AflakWarning, match="3 rows"):
        signs.read(InputFile(str(tmp_path / "a.npz")))


def test_the_row_numbers_that_pandas_writes_are_no_feature():
    rows = np.arange(4)
    table = Table({"col1": rows, "Video": rows // 2, "frame": rows % 2, "left-x": rows * 0.5})
    assert signs.from_table(table).columns == ("left-x",)
