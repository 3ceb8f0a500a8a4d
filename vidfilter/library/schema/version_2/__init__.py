"""The step from library version 1 to 2, with a module for each group of tables."""

from vidfilter.library.schema.version_2 import (
    calibration,
    copies,
    history,
    items,
    readings,
    scans,
)

SQL = "".join(part.SQL for part in (readings, items, scans, copies, calibration, history))
