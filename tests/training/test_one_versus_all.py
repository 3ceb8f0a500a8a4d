import numpy as np
import pytest

import vidfilter
from vidfilter.features import EncoderSettings, fit_encoder

CENTRES = np.array([[0, 0], [4, 0], [0, 4], [4, 4]])


def around_centres(count, seed):
    corners = np.arange(count) % 4
    return CENTRES[corners] + np.random.default_rng(seed).normal(size=(count, 2)) / 2, corners


def test_many_classes():
    names = np.array(["wood", "coast", "street", "field"])
    (points, corners), (unseen, truth) = around_centres(80, 0), around_centres(40, 1)
    model = vidfilter.train_one_versus_all(points.tolist(), names[corners].tolist())
    assert model.classes.tolist() == sorted(names)
    assert model.predict(unseen).tolist() == names[truth].tolist()
    assert ((model.scores(unseen) > 0.5) == (names[truth, None] == model.classes)).all()
    assert (model.classes[model.held_out_scores.argmax(axis=1)] == names[corners]).all()


def test_many_labels():
    (points, corners), (unseen, truth) = around_centres(80, 0), around_centres(40, 1)
    model = vidfilter.train_one_versus_all(points, CENTRES[corners] > 0, groups=np.arange(80) // 8)
    assert vidfilter.annotation_measures(CENTRES[truth] > 0, model.scores(unseen)) == pytest.approx(
        (1, 1, 1, 1)
    )


def test_fisher_vectors_get_a_linear_svm():
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    encoder = fit_encoder(EncoderSettings(encoder="fisher", pca=1, gaussians=1), [noise])
    points, corners = around_centres(80, 0)
    model = vidfilter.train_one_versus_all(points, corners % 2, encoder=encoder)
    # A Gaussian kernel would fall back to its intercept this far from the data.
    assert model.scores([[100, 2], [-100, 2]]) == pytest.approx(np.array([[0, 1], [1, 0]]))


@pytest.mark.parametrize(
    ("vectors", "labels", "message"),
    [
        (np.ones(6), [0, 1] * 3, "matrix of numbers"),
        (np.eye(6), [0, 1] * 2, "one label"),
        (np.eye(6), [0, 0, 0, 1, 1, 2], "class 2 needs"),
        (np.eye(6), np.full((6, 2), 3), "0 and 1"),
    ],
)
def test_bad_input(vectors, labels, message):
    with pytest.raises(vidfilter.VidfilterError, match=message):
        vidfilter.train_one_versus_all(vectors, labels)


def test_a_vector_with_nan_is_given_no_class():
    model = vidfilter.train_one_versus_all(*around_centres(20, 0))
    with pytest.raises(vidfilter.VidfilterError, match="NaN"):
        model.predict([[4, 4], [4, np.nan]])
