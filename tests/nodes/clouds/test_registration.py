import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, AflakWarning, Array, InputFile
from aflakpy_nodes import clouds
from aflakpy_nodes.clouds.geometry import Neighbours, components, unit
from aflakpy_nodes.clouds.registration import scan, search
from aflakpy_nodes.clouds.registration.noise import noise_of, smoothed
from aflakpy_nodes.clouds.simulation import sculpture_scan
from tests.support.agreement import assert_agree
from tests.support.outside import shared
from tests.support.scans import (
    degrees_apart,
    random_pose,
    registered,
    registered_in_steps,
    scan_pair,
)


def assert_joined(source, pose, truth, metre=1):
    assert degrees_apart(pose, truth) < 2
    assert np.abs(source.moved(pose).xyz - source.moved(truth).xyz).max() < 0.003 * metre


def test_the_steps_join_scans_that_overlap_little_from_any_pose():
    source, target, truth = scan_pair("0", "288", seed=0)
    pose, verdict = registered_in_steps(source, target)
    assert_joined(source, pose, truth)
    assert verdict.reliable


def test_the_sample_joins_real_scans_in_millimetres_quickly_and_marks_the_patches(
    tmp_path, searches
):
    *scans, truth = scan_pair("bun000", "bun270", seed=0)
    source, target = (clouds.transform(each, scale=1000) for each in scans)
    truth[:3, 3] *= 1000
    files = {"source": tmp_path / "a.ply", "target": tmp_path / "b.ply"}
    for path, cloud in zip(files.values(), (source, target), strict=True):
        path.write_bytes(cloud.formats()[".ply"]())
    results = aflakpy.load("registration").run(**files)
    assert_joined(source, results["transform"].data, truth, metre=1000)
    assert results["reliable"]
    assert searches == [1]
    marked = results["patches"]
    assert_agree(marked.xyz, results["joined"].xyz, atol=1e-9)
    ours, theirs = (marked.xyz[marked.labels == label] for label in (2, 3))
    assert max(np.ptp(patch, axis=0).max() for patch in (ours, theirs)) < 50
    assert np.mean(Neighbours(theirs)(ours)[0] < 1) > 0.2


def test_the_thorough_search_joins_what_the_quick_one_cannot(searches):
    source, target, truth = scan_pair("24", "96", seed=0)
    pose, verdict = registered(source, target)
    assert_joined(source, pose, truth)
    assert verdict.reliable
    assert searches == [1, 3]


@pytest.fixture
def searches(monkeypatch):
    """How many radii each search was given."""
    counts, winners = [], search.winners

    def counted(source, target, voxel, schedule):
        counts.append(len(schedule.radii))
        return winners(source, target, voxel, schedule)

    monkeypatch.setattr(search, "winners", counted)
    return counts


def test_scans_that_do_not_overlap_are_called_unreliable():
    with pytest.warns(AflakWarning, match="unreliable"):
        assert not registered(*scan_pair("96", "288", seed=0)[:2])[1].reliable


def noisy(cloud, seed):
    """Add noise about as large as the spacing of the points, and 5% of outliers."""
    random = np.random.default_rng(seed)
    outliers = random.uniform(cloud.xyz.min(axis=0), cloud.xyz.max(axis=0), (len(cloud) // 20, 3))
    return clouds.Cloud(np.vstack([random.normal(cloud.xyz, 0.0005), outliers]))


def test_noisy_scans_are_joined_reliably_and_a_pose_that_is_a_little_off_is_still_doubted():
    source, target, truth = scan_pair("bun315", "bun000", seed=0)
    scans = noisy(source, 0), noisy(target, 1)
    pose, verdict = registered(*scans)
    assert_joined(source, pose, truth)
    assert verdict.reliable
    pose = pose.copy()
    pose[2, 3] += 0.002
    with pytest.warns(AflakWarning, match="unreliable"):
        clouds.assess(*scans, Array.of(pose))


def test_noisy_scans_of_two_things_are_called_unreliable():
    bunny, dragon, _ = scan_pair("bun090", "288", seed=0)
    with pytest.warns(AflakWarning, match="unreliable"):
        assert not clouds.register(noisy(bunny, 0), noisy(dragon, 1)).reliable


def test_smoothing_halves_a_ball_s_noise_without_shrinking_it_and_spares_a_clean_sparse_one():
    random = np.random.default_rng(0)
    ball = unit(random.normal(size=(20_000, 3)))
    rough = clouds.Cloud(random.normal(ball, 0.02))
    errors = np.linalg.norm(smoothed(rough, noise_of(rough)).xyz, axis=1) - 1
    assert errors.std() < 0.01
    assert abs(errors.mean()) < 0.002
    assert [noise_of(clouds.Cloud(ball[:count])) for count in (10, 60, 400, 5000)] == [None] * 4


def test_a_room_that_fits_in_two_ways_is_called_unreliable():
    room = clouds.read(InputFile(str(shared("data/planes/room_scan1.npz"))))
    x, is_ours = room.xyz[:, 0], np.random.default_rng(0).random(len(room)) < 0.5
    source = room.take(is_ours & (x < 0.39)).moved(random_pose(1))
    with pytest.warns(AflakWarning, match="different pose"):
        assert not clouds.register(source, room.take(~is_ours & (x > -0.35))).reliable


def test_the_overlap_is_the_paper_s():
    source, target, truth = scan_pair("bun000", "bun270", seed=0)
    verdict = clouds.assess(source, target, Array.of(truth))
    assert (verdict.overlap, verdict.penalised_error) == pytest.approx((0.309, 0.724), abs=0.015)


def test_two_planes_could_slide():
    flat = clouds.Cloud(np.indices((100, 100, 1)).reshape(3, -1).T * 1.0)
    with pytest.warns(AflakWarning, match="slide"):
        clouds.assess(flat, flat, Array.of(np.eye(4)))
    with pytest.raises(AflakError, match="4 x 4"):
        clouds.assess(flat, flat, Array.of(2 * np.eye(4)))


@pytest.mark.parametrize("method", ["point-to-point", "point-to-plane", "lm", "trimmed"])
def test_each_icp_undoes_a_small_motion_far_from_the_origin(method):
    near = sculpture_scan(0).sampled(2000)
    source, target = (clouds.transform(near, about_z=turn, x=1e5) for turn in (4, 0))
    pose = clouds.icp(source, target, method=method, share=0.9).data
    assert_agree(source.moved(pose).xyz, target.xyz, atol=1e-5)


@pytest.mark.parametrize("method", ["point-to-point", "lm"])
def test_icp_refuses_scans_that_are_out_of_reach(method):
    scan = sculpture_scan(0).sampled(500)
    with pytest.raises(AflakError, match="nowhere within"):
        clouds.icp(scan, clouds.transform(scan, x=1e3), method=method)


def test_supervoxels_are_compact_and_connected_and_descriptors_can_be_turned_round():
    cloud, _, voxel = clouds.describe(sculpture_scan(0), sculpture_scan(90))
    labels = clouds.supervoxels(cloud, radius=10, voxel=voxel).labels
    patches = [cloud.xyz[labels == label] for label in range(labels.max() + 1)]
    assert 5 < np.median([np.ptp(patch, axis=0).max() / voxel for patch in patches]) < 20
    assert min(np.mean(components(patch, 3 * voxel) == 0) for patch in patches) > 0.8
    turned = search.inside_out(cloud)
    assert np.abs(scan.with_fpfh(turned, 6 * voxel).features - turned.features).mean() < 0.01
