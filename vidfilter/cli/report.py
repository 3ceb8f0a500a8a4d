"""vidfilter report"""


def report() -> None:
    """Write the findings as one HTML page."""
