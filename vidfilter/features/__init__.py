"""Local descriptors and their encoders. docs/method.md gives the maths."""

from vidfilter.features.bags import BagOfWords
from vidfilter.features.bossanova import BossaNova
from vidfilter.features.codebook import Codebook
from vidfilter.features.descriptors import dense_sift, hue_sift, opponent_sift
from vidfilter.features.encoder import FrameEncoder, fit_encoder
from vidfilter.features.fisher import FisherVector
from vidfilter.features.pyramid import spatial_pyramid
from vidfilter.features.settings import EncoderSettings

__all__ = [
    "BagOfWords",
    "BossaNova",
    "Codebook",
    "EncoderSettings",
    "FisherVector",
    "FrameEncoder",
    "dense_sift",
    "fit_encoder",
    "hue_sift",
    "opponent_sift",
    "spatial_pyramid",
]
