import numpy as np
import pytest
from skimage.feature import local_binary_pattern
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from aflakpy import AflakError, Array, Region, Table
from aflakpy_nodes import ml, tissue
from aflakpy_nodes.ml import projections
from tests.support.agreement import assert_agree
from tests.support.clusters import clusters
from tests.support.manual import examples
from tests.support.outside import shared
from tests.support.spectra import columns, jasper_features, skin_error

RANDOM = np.random.default_rng


def test_seven_bands_estimate_skin_far_better_than_three():
    assert skin_error("multispectral") < 0.6 * skin_error("rgb")


def test_the_colour_checker_has_its_published_colours():
    table = np.loadtxt(
        shared("data/spectral/colorchecker_babelcolor.csv"), delimiter=",", skiprows=1
    )
    colours = 255 * tissue.srgb(columns(table[:, 0], table[:, 1:])).data.T
    published = [(115, 82, 68), (70, 148, 73), (175, 54, 60), (231, 199, 31), (122, 122, 121)]
    assert_agree(colours[[0, 13, 14, 15, 21]], published, rtol=1e-7, atol=14)


def test_balance_and_denoising():
    step = np.repeat([0.2, 0.8], 20) * np.ones((3, 40, 1))
    assert_agree(
        tissue.grey_world(Array.of(step * [[[0.5]], [[1]], [[1.5]]])).data, step, rtol=1e-7
    )
    noisy = Array.of(step + RANDOM(0).normal(0, 0.02, step.shape))
    assert np.std(tissue.denoise(noisy, noise=0.02).data - step) < 0.011


def test_patterns_are_scikit_image_s_and_channels_add_two_bits():
    cube = RANDOM(0).integers(0, 256, (3, 20, 20))
    codes = tissue.local_binary_patterns(Array.of(cube), radius=2, across_channels=True).data
    assert_agree(codes[1] % 10, local_binary_pattern(cube[1], 8, 2, "uniform"))
    assert_agree(codes[1] // 10, (cube[0] >= cube[1]) + 2 * (cube[2] >= cube[1]))


def test_a_patch_stops_where_too_many_channels_change():
    cube = np.ones((9, 10, 30))
    cube[:3, :, 10:], cube[3, :, 20:] = 2, 2
    patches = tissue.grow_patches(Array.of(cube), Region.parse("point(2, 5)"))
    assert (patches.pixels[0].shape[1], patches.pixels[0][1].max()) == (200, 19)
    for texture, bins in {"cat": 180, "sum": 20, "multispectral": 80}.items():
        table = tissue.features(Array.of(cube), patches, texture=texture)
        assert (len(table.columns), table.columns["spectrum_1"][0]) == (2 + 9 + bins, 1.5)
    with pytest.raises(AflakError, match="outside"):
        tissue.grow_patches(Array.of(cube), Region.parse("point(30, 5)"))


def test_pca_is_scikit_learn_s_and_ica_unmixes():
    table = clusters(200, 0.1, 0)
    expected = PCA(2).fit_transform(scale(table.matrix(list(table.columns)[1:])))
    assert_agree(
        ml.reduce(table, components=2).table.matrix(["pca_1", "pca_2"]),
        expected,
        rtol=1e-7,
        atol=1e-9,
    )
    sources = RANDOM(0).uniform(size=(2, 2000))
    mixed = Table({"a": sources[0] + sources[1], "b": sources[0] - 0.4 * sources[1]})
    found = ml.reduce(mixed, method="ica").table.matrix(["ica_1", "ica_2"])
    assert np.abs(np.corrcoef(sources, found.T)[:2, 2:]).max(axis=1).min() > 0.99


def test_specimens_cannot_leak_between_folds_and_nothing_is_fitted_to_held_out_rows(monkeypatch):
    random, specimens = RANDOM(0), np.repeat(np.arange(120), 3)
    features = random.normal(size=(120, 8))[specimens] + random.normal(0, 0.01, (360, 8))
    table = Table(
        {"label": random.permutation(120)[specimens] % 2}
        | {f"f_{n}": c for n, c in enumerate(features.T)}
    )
    assert ml.choose_classifier(table, family="knn").auc > 0.9  # by recognising the specimen
    sizes, fitted = [], projections.fitted
    monkeypatch.setattr(
        projections, "fitted", lambda rows, *more: sizes.append(len(rows)) or fitted(rows, *more)
    )
    grouped = Table({**table.columns, "specimen": specimens})
    shuffles = (
        Table({**grouped.columns, "label": random.permutation(120)[specimens] % 2})
        for _ in range(8)
    )
    aucs = [
        ml.choose_classifier(t, group="specimen", family="knn", reductions="f: pca").auc
        for t in shuffles
    ]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)
    assert max(sizes) < 0.85 * len(table)
    training, test = ml.split(grouped, group="specimen")
    assert not set(training.columns["specimen"]) & set(test.columns["specimen"])


@pytest.mark.parametrize("family", ["svm", "forest", "knn"])
def test_each_family_predicts_several_classes(family):
    test, chosen = (
        clusters(100, 0.08, 1),
        ml.choose_classifier(clusters(160, 0.08, 0), family=family, folds=2),
    )
    assert (
        np.mean(ml.predict(chosen.classifier, test).columns["predicted"] == test.columns["label"])
        > 0.9
    )


def test_trees_are_found_in_other_parts_of_a_real_scene():
    assert ml.choose_classifier(jasper_features(0, 11), group="specimen", family="svm").auc > 0.9


def test_the_manual_s_example():
    exec("\n".join(examples("tissue.md", "python")), names := {})
    assert tissue.nrmse(names["reflectance"], names["truth"]) < 0.02
    assert np.mean(names["scores"].columns["predicted"] == names["test"].columns["label"]) > 0.6


def test_scores_tint_an_8_bit_photograph_as_they_do_one_from_0_to_1():
    levels = np.broadcast_to(np.linspace(0, 1, 8), (3, 8, 8))
    photograph = tissue.picture(Array.of(levels))
    patches = tissue.grow_patches(photograph, Region.parse("point(4, 4)"))
    scores = Table({"p_positive": np.array([0.9])})
    np.testing.assert_allclose(
        tissue.probability_map(photograph.scaled(255, photograph.unit), patches, scores).data,
        tissue.probability_map(photograph, patches, scores).data,
    )
