"""vidfilter calibrate"""


def calibrate() -> None:
    """Set the review threshold from your verdicts."""
