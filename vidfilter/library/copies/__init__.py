"""Which content shows the same footage, and which shows footage that is banned."""

from vidfilter.library.copies.originals import Copies

__all__ = ["Copies"]
