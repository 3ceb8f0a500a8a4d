from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.svm import SVC, LinearSVC

from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.extractors.signature import SIGNATURE, shipped_encoder
from vidfilter.features.encoder import Block
from vidfilter.rules import Rule
from vidfilter.training import sampling
from vidfilter.training.fit_model import train_model
from vidfilter.training.metrics import measure
from vidfilter.training.sampling import assign_folds
from vidfilter.training.svm import kernel as kernel_module
from vidfilter.training.svm.fitting import fit_sigmoid, fit_svms
from vidfilter.training.svm.kernel import Kernel
from vidfilter.training.svm.solvers import NystroemSolver

GAUSSIAN = [Block(slice(0, 4), "gaussian", 1.0)]
MIXED = [Block(slice(0, 3), "gaussian", 0.7), Block(slice(3, 4), "linear", 0.3)]


def ring(count, seed=0):
    """Two classes that no straight line separates, the outer one the rarer."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, 4))
    return points, np.square(points[:, :2]).sum(axis=1) + rng.normal(size=count) / 3 > 2.5


def literal_mixed_kernel(rows, training):
    gamma = 1 / pdist(training[:, :3], "sqeuclidean").mean()
    gaussian = np.exp(-gamma * cdist(rows[:, :3], training[:, :3], "sqeuclidean"))
    return 0.7 * gaussian + 0.3 * rows[:, 3:] @ training[:, 3:].T


def test_the_kernel_is_the_weighted_sum_however_it_is_tiled(monkeypatch):
    monkeypatch.setattr(kernel_module, "_BASIS_TILE_VALUES", 4 * 7)
    points, _ = ring(30)
    matrix = Kernel(MIXED, points).matrix(points[:9], points)
    np.testing.assert_allclose(matrix, literal_mixed_kernel(points[:9], points), atol=1e-6)


def test_margins_and_held_out_scores_are_those_of_scikit_learn():
    (points, labels), (unseen, _) = ring(120), ring(30, seed=1)
    fit = fit_svms(points, labels, np.arange(120) // 3, MIXED)
    (validation,) = fit.validations
    svm = SVC(kernel="precomputed", C=validation.cost, class_weight="balanced")
    gram = literal_mixed_kernel(points, points)
    expected = svm.fit(gram, labels).decision_function(literal_mixed_kernel(unseen, points))
    np.testing.assert_allclose(fit.margins(unseen), expected, atol=0.02)
    held = validation.folds == 2
    expected = svm.fit(gram[~held][:, ~held], labels[~held]).decision_function(gram[held][:, ~held])
    np.testing.assert_allclose(
        validation.held_out_scores[held], validation.sigmoid(expected), atol=0.02
    )


def test_the_nystroem_solver_finds_the_optimum_that_liblinear_does():
    points, labels = ring(400)
    kernel, landmarks, every = Kernel(GAUSSIAN, points), np.arange(25), np.ones(400, bool)
    solver = NystroemSolver(kernel, points, landmarks)
    values, directions = np.linalg.eigh(kernel.matrix(points[:25], points[:25]).astype(float))
    mapped = kernel.matrix(points, points[:25]) @ directions / np.sqrt(values)
    svm = LinearSVC(C=1, class_weight="balanced", intercept_scaling=100, dual=False, tol=1e-8)
    margins = kernel.margins(solver.basis, *solver.fit(labels, every, 1.0))(points)
    np.testing.assert_allclose(
        margins, svm.fit(mapped, labels).decision_function(mapped), atol=0.05
    )
    folds = np.arange(400) % 4
    expected = svm.fit(mapped[folds != 3], labels[folds != 3]).decision_function(mapped[3::4])
    held_out = solver.held_out_margins(labels, every, folds, (0.1, 1.0))
    np.testing.assert_allclose(held_out[1, 3::4], expected, atol=0.05)


@pytest.mark.parametrize("blocks", [GAUSSIAN, MIXED])
def test_past_the_limit_nystroem_takes_over_and_does_as_well(blocks):
    (points, labels), (unseen, truth) = ring(500), ring(2000, seed=1)
    accuracies = {}
    for limit in (500, 499):
        fit = fit_svms(points, labels, np.arange(500), blocks, exact_limit=limit)
        scores = fit.validations[0].sigmoid(fit.margins(unseen))
        accuracies[fit.exact] = np.mean((scores >= 0.5) == truth)
    assert accuracies[True] > 0.92
    assert accuracies[False] == pytest.approx(accuracies[True], abs=0.015)


@pytest.mark.parametrize("exact_limit", [0, 400])
def test_harmless_rows_of_positive_videos_are_scored_but_not_learnt(exact_limit):
    videos, place = np.divmod(np.arange(400), 10)
    labels = videos < 20
    truth = labels & (place < 3)
    points = np.random.default_rng(0).normal(size=(400, 4)) + 4 * truth[:, None]
    fit = fit_svms(points, labels, videos, GAUSSIAN, videos, labels, exact_limit)
    (validation,) = fit.validations
    assert validation.used[~labels].all() and validation.used[labels & ~truth].mean() < 0.1
    assert np.mean((fit.margins(points) > 0) == truth) > 0.97
    assert np.mean((validation.held_out_scores >= 0.5) == truth) > 0.97


def test_landmarks_favour_the_rare_class():
    labels = np.arange(10_000) < 500
    assert 40 <= labels[sampling.balanced_sample(labels, 100)].sum() <= 60


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=1), st.integers(1, 40))
def test_thinning_is_the_literal_rule(rows, limit):
    videos, labels = map(np.array, zip(*rows, strict=True))
    parts = [[i for i, row in enumerate(rows) if row == part] for part in set(rows)]

    def capped(cap):
        counts = [(part, min(cap, len(part))) for part in parts]
        return sorted(p[int((i + 0.5) * len(p) / n)] for p, n in counts for i in range(n))

    with mock.patch.object(sampling, "MAX_KEYFRAMES", limit):
        kept = sampling.thin(labels, videos).tolist()
    if fitting := [capped(cap) for cap in range(1, limit + 1) if len(capped(cap)) <= limit]:
        assert kept == fitting[-1]
    else:
        assert len(kept) == limit and set(kept) < set(capped(1))


def test_more_videos_than_the_limit_are_sampled_and_the_rare_class_is_kept(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_KEYFRAMES", 60)
    videos = np.arange(600) // 2
    kept = videos[sampling.thin(videos < 6, videos)]
    assert (len(set(kept)), list(kept[:6])) == (60, [0, 1, 2, 3, 4, 5])


@pytest.mark.parametrize(("share", "assumed"), [(0.1, 1 / 3), (0.4, 0.4), (0.9, 1 / 2)])
def test_the_sigmoid_is_the_posterior_for_a_bounded_share_of_positives(share, assumed):
    labels = np.arange(40_000) < 40_000 * share
    margins = np.random.default_rng(0).normal(np.where(labels, 2, 0))
    sigmoid, _ = fit_sigmoid(margins, labels, np.arange(40_000))
    assert (sigmoid.slope, sigmoid.offset) == pytest.approx(
        (2, np.log(assumed / (1 - assumed)) - 2), abs=0.1
    )
    assert fit_sigmoid(-margins, labels, np.arange(40_000))[0].slope == 1


def test_a_long_video_counts_no_more_than_a_short_one_in_the_sigmoid():
    videos = np.arange(13)
    labels, margins = videos < 7, np.array([-0.4] + [0.5] * 6 + [-0.5] * 6)
    short, _ = fit_sigmoid(margins, labels, videos)
    rows = np.repeat(videos, [23] + [1] * 12)
    long, _ = fit_sigmoid(margins[rows], labels[rows], rows)
    assert long(margins) == pytest.approx(short(margins), abs=1e-4)
    assert long(margins)[1] > 0.8 and long(margins)[-1] < 0.3


@given(st.lists(st.tuples(st.integers(0, 14), st.booleans()), min_size=20), st.integers(2, 5))
def test_folds_keep_groups_whole_and_hold_both_classes(rows, count):
    groups, labels = map(np.array, zip(*rows, strict=True))
    if min(len(set(groups[labels])), len(set(groups[~labels]))) < count:
        with pytest.raises(VidfilterError, match="too few examples"):
            assign_folds(labels, groups, count)
        return
    folds = assign_folds(labels, groups, count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(zip(labels, folds, strict=True))) == 2 * count


def test_figures_by_hand():
    labels = np.array([1, 1, 0, 0, 1, 0, 0, 0], bool)
    scores = np.array([0.9, 0.3, 0.5, 0.1, 0.5, 0.6, 0.7, 0.2])
    videos, folds = np.array([0, 0, 1, 1, 2, 3, 3, 3]), np.repeat([0, 1], 4)
    figures = measure(labels, scores, videos, folds, Rule(0.5))
    assert figures.fold_ap == pytest.approx([(1 + 2 / 3) / 2, 1 / 3])
    assert figures.fold_accuracy == (0.5, 0.5)
    assert figures.confusion == (1, 1, 1, 1)  # half of the keyframes is not a majority


def signatures_of(groups, shift):
    """Rows that are alike within a group, and moved by `shift` in their first values."""
    rng = np.random.default_rng(0)
    rows = rng.random((groups.max() + 1, SIGNATURE.size))[groups]
    rows += rng.random(rows.shape) / 10
    rows[:, :300] += shift[:, None]
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)


def train_on_signatures(rows, labels, videos, groups=None, **options):
    groups = videos if groups is None else groups
    return train_model(shipped_encoder(), rows, labels, videos, groups, **options)


def test_training_on_signatures_with_both_labels_in_a_video():
    videos = np.arange(80) // 4
    labels = (videos % 2 == 0) & (np.arange(80) % 4 > 0)
    rows = signatures_of(videos, labels)
    result = train_on_signatures(rows[:60], labels[:60], videos[:60], name="mine")
    assert (result.model.name, result.model.extractor.stored) == ("mine", True)
    assert ((result.held_out_scores >= 0.5) == labels[:60]).all()
    assert ((result.model.score(rows[60:]) >= 0.5) == labels[60:]).all()
    assert result.figures.confusion == (8, 0, 0, 7)


def test_near_copies_in_one_group_do_not_flatter_the_figures():
    videos = np.arange(160)
    groups = videos // 4
    rows, labels = signatures_of(groups, np.zeros(160)), groups % 2 == 0
    assert train_on_signatures(rows, labels, videos, name="x").figures.video_accuracy > 0.95
    assert train_on_signatures(rows, labels, videos, groups, name="x").figures.video_accuracy < 0.75


def test_identical_signatures_give_a_model_that_says_one_half():
    rows, videos = np.zeros((10, SIGNATURE.size), np.float16), np.arange(10)
    model = train_on_signatures(rows, videos < 5, videos, name="x").model
    assert model.score(rows) == pytest.approx(0.5, abs=0.02)


def test_refusals_and_cancelling():
    videos = np.arange(12)
    rows = signatures_of(videos, videos < 6)
    with pytest.raises(VidfilterError, match="NaN"):
        train_on_signatures(rows * np.nan, videos < 6, videos, name="x")

    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled), watched_by(cancel):
        train_on_signatures(rows, videos < 6, videos, name="x")


def test_cross_validation_raises_s_when_only_the_counts_tell_the_classes_apart():
    videos = np.arange(60)
    labels = videos % 2 == 0
    rows = np.random.default_rng(0).random((60, SIGNATURE.size), np.float32)
    rows[labels, -256:-200] += 1
    rows[:, -256:] *= 0.001
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    data = (shipped_encoder(), rows, labels, videos, videos)
    assert train_model(*data, name="x").figures.video_accuracy < 0.75
    chosen = train_model(*data, name="x", choose_count_weight=True)
    assert chosen.figures.video_accuracy == 1
    assert chosen.model.encoder.settings.count_weight >= 1
    assert not chosen.model.extractor.stored
