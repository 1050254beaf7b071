"""A stored study as one HTML page, and as tables and figures for a paper."""

from ltlab.report.writing import PAGE, Report, write_report

__all__ = ["PAGE", "Report", "write_report"]
