"""The method as docs/method.md states it: float64, plain loops, no shortcuts."""

import math

import numpy as np


def unit(vector, order=2):
    norm = np.linalg.norm(vector, order)
    return vector / norm if norm else vector


def grey(rgb):
    return rgb.astype(np.int64) @ [299, 587, 114] / 255_000


def corners(shape, bin_size, step):
    """(x, y) of the centre of each patch's first bin."""
    ys, xs = (range(0, side - 3 * bin_size, step) for side in shape[:2])
    return [(x, y) for y in ys for x in xs]


def sift(channel, bin_size=4, step=6, root=True):
    height, width = channel.shape
    dy, dx = np.gradient(channel.astype(np.float64))
    planes = np.zeros((height, width, 8))
    for y, x in np.ndindex(height, width):
        angle = math.atan2(dy[y, x], dx[y, x]) % math.tau / math.tau * 8
        magnitude, lower = math.hypot(dx[y, x], dy[y, x]), math.floor(angle)
        planes[y, x, lower % 8] += (1 - (angle - lower)) * magnitude
        planes[y, x, (lower + 1) % 8] += (angle - lower) * magnitude
    taps = np.arange(1 - bin_size, bin_size)
    triangle = np.outer(1 - abs(taps) / bin_size, 1 - abs(taps) / bin_size)
    window = [
        np.exp(-((taps + (i - 1.5) * bin_size) ** 2) / (2 * (2 * bin_size) ** 2)).mean()
        for i in range(4)
    ]
    descriptors = []
    for left, top in corners(channel.shape, bin_size, step):
        values = []
        for row, column in np.ndindex(4, 4):
            ys = np.clip(top + row * bin_size + taps, 0, height - 1)
            xs = np.clip(left + column * bin_size + taps, 0, width - 1)
            histogram = (planes[np.ix_(ys, xs)] * triangle[..., None]).sum(axis=(0, 1))
            values.extend(window[row] * window[column] * histogram)
        descriptor = unit(np.minimum(unit(np.array(values)), 0.2))
        descriptors.append(np.sqrt(unit(descriptor, 1)) if root else descriptor)
    return np.array(descriptors)


def hue(rgb, bin_size=4, step=6):
    histograms = []
    for corner in corners(rgb.shape, bin_size, step):
        left, top = (start - bin_size // 2 for start in corner)
        patch = rgb[max(top, 0) : top + 4 * bin_size, max(left, 0) : left + 4 * bin_size]
        histogram = np.zeros(37)
        for red, green, blue in patch.reshape(-1, 3).tolist():
            o1, o2 = (red - green) / math.sqrt(2), (red + green - 2 * blue) / math.sqrt(6)
            histogram[int(math.atan2(o1, o2) % math.tau / math.tau * 37)] += math.hypot(o1, o2)
        histograms.append(np.sqrt(unit(histogram, 1)))
    return np.array(histograms)


def pool(descriptors, centers, sigmas, bins, neighbors, lambda_min, lambda_max):
    """Equations 2 and 4: the (M, B) histograms and the (M,) counts."""
    histograms, counts = np.zeros((len(centers), bins)), np.zeros(len(centers))
    for descriptor in descriptors.astype(np.float64):
        distances = np.linalg.norm(centers - descriptor, axis=1)
        nearest = np.argsort(distances, kind="stable")[:neighbors]
        shares = np.exp(-distances[nearest] / sigmas[nearest].astype(np.float64) ** 2)
        for word, share in zip(nearest, shares / shares.sum(), strict=True):
            counts[word] += share
            place = (distances[word] / sigmas[word] - lambda_min) / (lambda_max - lambda_min)
            if 0 <= place <= 1:
                histograms[word, min(int(place * bins), bins - 1)] += share
    return histograms, counts


def bossanova(cells, centers, sigmas, bins=10, neighbors=10, lambdas=(0, 3), count_weight=1e-3):
    """`cells` holds the descriptors of each spatial cell."""
    values = []
    for descriptors in cells:
        histograms, counts = pool(descriptors, centers, sigmas, bins, neighbors, *lambdas)
        values += [np.sqrt(histograms.ravel()), count_weight * np.sqrt(counts)]
    return unit(np.concatenate(values))


def fisher_gradients(descriptors, weights, means, variances):
    by_mean, by_deviation = np.zeros(means.shape), np.zeros(means.shape)
    for descriptor in descriptors.astype(np.float64):
        standard = (descriptor - means) / np.sqrt(variances)
        densities = np.exp(-(standard**2) / 2) / np.sqrt(math.tau * variances)
        posteriors = unit(weights * densities.prod(axis=1), 1)
        by_mean += (posteriors / np.sqrt(weights))[:, None] * standard
        by_deviation += (posteriors / np.sqrt(2 * weights))[:, None] * (standard**2 - 1)
    return np.concatenate([by_mean.ravel(), by_deviation.ravel()])


def pyramid_cells(descriptors, positions, shape, levels):
    xs, ys = positions.T.astype(np.float64)
    return [
        descriptors[(ys * rows // shape[0] == row) & (xs * columns // shape[1] == column)]
        for rows, columns in levels
        for row, column in np.ndindex(rows, columns)
    ]
