"""vidfilter collect"""


def collect() -> None:
    """Copy the files with a decision into a folder."""
