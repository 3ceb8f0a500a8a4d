"""Still and animated pictures."""

from vidfilter.media.pictures.formats import picture_format
from vidfilter.media.pictures.reader import PictureReader, shown_from

__all__ = ["PictureReader", "picture_format", "shown_from"]
