import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, AflakWarning, InputFile
from aflakpy_nodes import signs
from tests.support.agreement import assert_agree

# Someone who faces the camera, in centimetres.
BODY = {
    "nose": (0, 0), "neck": (0, 16), "Rshoulder": (-18, 16), "Relbow": (-24, 44), "Rwrist": (-4, 6),
    "Lshoulder": (18, 16), "Lelbow": (25, 45), "Lwrist": (20, 70),
    "Leye": (3, -3), "Reye": (-3, -3), "Lear": (8, -1), "Rear": (-8, -1),
}  # fmt: skip
NECK_FIRST = "nose neck Rshoulder Relbow Rwrist Lshoulder Lelbow Lwrist"
EYES_FIRST = "nose Leye Reye Lear Rear Lshoulder Rshoulder Lelbow Relbow Lwrist Rwrist"
EXPECTED = np.ravel([BODY[name] for name in NECK_FIRST.split()[1:]]) + 100.0
HAND = [5, 6, 0.5] * 21


def person(shift=0, names=NECK_FIRST, count=25, key="pose_keypoints_2d", ending="_2d"):
    points = np.zeros((count, 3))
    for number, name in enumerate(names.split()):
        points[number] = (*np.add(BODY[name], 100 + shift), 0.9)
    hands = {f"hand_{side}_keypoints{ending}": HAND for side in ("left", "right")}
    return {key: points.ravel().tolist()} | hands


def read(folder, frames, **settings):
    for name, people in frames.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps({"version": 1.0, "people": people}))
    return signs.read(InputFile(str(folder)), **settings)


@pytest.mark.parametrize("key", ["pose_keypoints", "body_parts"])
def test_older_keys(tmp_path, key):
    [video] = read(tmp_path, {"v_0_keypoints.json": [person(count=18, key=key, ending="")]})
    assert_agree(video.frames[0], [*EXPECTED, *[5, 6] * 42])


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("cam01.{:04}.json", "cam01"),
        ("cam1_json/cam01.{:04}.json", "cam1_json/cam01"),
        ("take 2_{}.JSON", "take 2"),
        ("v/v_{:012}_pose.json", "v"),
        ("v/{:012}_keypoints.json", "v"),
        ("v_{:012}_keypoints_1.json", "v_1"),
    ],
)
def test_the_ways_to_number_frames(tmp_path, pattern, name):
    [video] = read(tmp_path, {pattern.format(n): [person(n)] for n in (10, 8, 9)})
    assert video.name == name
    assert_agree(video.frames[:, :14], [EXPECTED + n for n in (8, 9, 10)])


@pytest.mark.parametrize("count", [17, 26, 133])
def test_models_that_start_with_the_eyes_give_the_same_neck_and_arms(tmp_path, count):
    [video] = read(tmp_path, {"c.0.json": [person(names=EYES_FIRST, count=count)]})
    assert_agree(video.frames[0, :14], EXPECTED)


def test_body_25b_is_told_from_body_25_by_its_shape(tmp_path):
    frames = {"c.0.json": [person(names=EYES_FIRST)]}
    with pytest.warns(AflakWarning, match="BODY_25B"):
        assert_agree(read(tmp_path, frames).items[0].frames[0, :14], EXPECTED)
    assert_agree(read(tmp_path, frames, order="eyes").items[0].frames[0, :14], EXPECTED)
    assert read(tmp_path, frames, order="neck").items[0].frames[0, :2].tolist() == [103, 97]


def test_a_missing_file_is_filled_as_an_empty_frame_is(tmp_path):
    frames = {"v_0.json": [person()], "v_2.json": [], "v_6.json": [person(3)]}
    with pytest.warns(AflakWarning, match="frames missing"):
        [video] = read(tmp_path, frames)
    assert_agree(video.frames[:, :14], [EXPECTED + n for n in range(4)])


def test_what_is_absent_or_passed_over_is_mentioned(tmp_path):
    (tmp_path / "camera_1.json").write_text('{"focus": 3}')
    (tmp_path / "._v_0.json").write_bytes(b"\0\5")
    with pytest.warns(AflakWarning) as caught:
        read(tmp_path, {"v_0.json": [person() | {"hand_left_keypoints_2d": []}]})
    first, second = (str(each.message) for each in caught)
    assert "no left hand" in first
    assert "left out: camera_1.json." in second


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ({"v_0.json": [{"keypoints": [1, 2, 3]}]}, "no frame has a point"),
        ({"v_0.json": [{"pose_keypoints": [1, 2]}]}, '"pose_keypoints" is not a list of x, y'),
        ({"v_0_keypoints.json": None}, 'no list of "people"'),
        ({"v_0.json": [person()], "v_00.json": []}, "same frame"),
        ({"v_0.json": [person()], "v_1.json": [person(count=18)]}, "counts of points"),
    ],
)
def test_a_bad_folder_names_its_fault(tmp_path, frames, cause):
    with pytest.raises(AflakError, match=cause):
        read(tmp_path, frames)


ANYTHING = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(list(person())), inner)
    ),
    max_leaves=6,
)


@pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")
@given(ANYTHING, st.sampled_from(list(person())), st.booleans())
def test_any_json_gives_frames_or_a_message_of_ours(tmp_path_factory, value, key, is_inside):
    cause, people = None, [person() | {key: value}] if is_inside else value
    try:
        [video] = read(tmp_path_factory.mktemp("v"), {"v_0_keypoints.json": people})
        assert np.isfinite(video.frames).all()
    except AflakError as error:
        cause = error
    while isinstance(cause, AflakError):
        cause = cause.__cause__
    assert cause is None


def partly(points):
    """Someone of whom only the first points are found, and no hands."""
    body = np.reshape(person()["pose_keypoints_2d"], (-1, 3))
    body[points:] = 0
    return {"pose_keypoints_2d": body.ravel().tolist()}


def test_one_person_is_followed_though_another_is_at_times_more_certain(tmp_path):
    signer, other = [person(n) for n in range(6)], person(300)
    other["pose_keypoints_2d"][2::3] = [1] * 8 + [0] * 17
    people = [[signer[0]], [other, signer[1]], [other], [signer[3], other], [signer[4]], signer[5:]]
    with pytest.warns(AflakWarning, match="several people"):
        [video] = read(tmp_path, {f"v_{n}.json": each for n, each in enumerate(people)})
    assert_agree(video.frames[:, :14], [EXPECTED + n for n in range(6)])


def test_a_stray_limb_or_an_empty_entry_is_nobody(tmp_path):
    people = [[person(0)], [partly(points=2), person(9)], [{}, person(18)], [person(27)]]
    [video] = read(tmp_path, {f"v_{n}.json": each for n, each in enumerate(people)})
    assert_agree(video.frames[:, :14], [EXPECTED + 9 * n for n in range(4)])


@pytest.mark.parametrize(
    ("change", "note"),
    [(partly(points=7), "part of the body"), ({"pose_keypoints_3d": [1, 2, 3, 1]}, "3-D")],
)
def test_points_that_are_lacking_or_left_out_are_mentioned(tmp_path, change, note):
    with pytest.warns(AflakWarning, match=note):
        read(tmp_path, {"v_0.json": [person() | change]})


def test_body_25b_is_known_from_behind(tmp_path):
    found = person(names=EYES_FIRST + " neck" * 7)
    found["pose_keypoints_2d"][:15] = [0] * 15
    with pytest.warns(AflakWarning, match="BODY_25B"):
        assert_agree(read(tmp_path, {"c.0.json": [found]}).items[0].frames[0, :14], EXPECTED)


def test_mediapipe_s_arms_follow_eleven_points_of_the_face(tmp_path):
    names = "nose " * 6 + EYES_FIRST
    [video] = read(tmp_path, {"c.0.json": [person(names=names, count=33)]})
    assert_agree(video.frames[0, :14], EXPECTED)
