"""vidfilter undo"""


def undo() -> None:
    """Take back the last verdict command."""
