"""The report: one HTML page that holds all that it shows."""

from vidfilter.operations.report.findings import Pictures
from vidfilter.operations.report.page import write_report

__all__ = ["Pictures", "write_report"]
