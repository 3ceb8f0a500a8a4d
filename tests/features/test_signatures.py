"""Stored signatures are compared with new ones, so none of this may ever change."""

import subprocess
import sys

import literal
import numpy as np
import pytest
from numpy.testing import assert_allclose

from vidfilter.extractors.signature import SIGNATURE, shipped_encoder


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_codebook_is_the_released_one():
    encoder = shipped_encoder()
    assert encoder.size == SIGNATURE.size == 2816
    assert encoder.fingerprint == "d7f5c123ab535bb5d7677c3c25f1721ff38b2f64940a1993e0b97002c364c996"


def test_a_reference_signature():
    y, x = np.indices((240, 320))
    channels = x * y // 97, (x * x + 3 * y * y) // 211, (x // 24 + y // 20) % 2 * 150 + x // 4
    signature = shipped_encoder().encode((np.stack(channels, axis=-1) % 256).astype(np.uint8))
    largest = {2313: 0.24754, 2294: 0.21691, 1794: 0.19461, 674: 0.17819, 83: 0.16927}
    assert signature[list(largest)] == pytest.approx(list(largest.values()), abs=5e-4)
    assert signature.sum() == pytest.approx(14.4877, abs=0.02)
    assert signature @ np.cos(np.arange(SIGNATURE.size)) == pytest.approx(0.0339, abs=0.01)


def test_a_photos_signature_is_the_literal_method_from_end_to_end(photo):
    arrays = shipped_encoder().to_arrays()
    descriptors = np.c_[literal.sift(literal.grey(photo)), 0.25 * literal.hue(photo)]
    expected = literal.bossanova([descriptors], arrays["centers"], arrays["sigmas"])
    assert_allclose(shipped_encoder().encode(photo), expected, atol=1e-5)


def test_importing_is_light_and_encoding_needs_no_scikit_learn():
    code = """
import sys
from vidfilter.extractors.signature import shipped_encoder
print("numba" in sys.modules)
import numpy
shipped_encoder().encode(numpy.zeros((32, 32, 3), numpy.uint8))
print("sklearn" in sys.modules)
"""
    assert run_python(code) == ["False", "False"]
