"""The report: one HTML page that holds all that it shows."""

from vidfilter.operations.report.page import write_report
from vidfilter.operations.report.pictures import Pictures

__all__ = ["Pictures", "write_report"]
