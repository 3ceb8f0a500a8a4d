"""The embedder of colours, which also knows three words. Workers import it."""

import cv2
import numpy as np

from colour_embedder import ColourEmbedder

COLOURS = {"red": (0, 0, 255), "green": (0, 255, 0), "blue": (255, 0, 0)}


def jpeg(colour):
    return cv2.imencode(".jpg", np.full((180, 320, 3), COLOURS[colour], np.uint8))[1].tobytes()


class ColourWords(ColourEmbedder):
    def embed_text(self, text):
        return self.from_thumbnails([jpeg(text)])[0].astype(np.float32)
