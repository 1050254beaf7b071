"""A stored study as one HTML page, and as tables and figures for a paper.

Each of the `sections` turns the study's `results` into `blocks`: tables, charts and text.
`writing` puts them in order, and `document` renders them.
"""

from ltlab.report.writing import Report, write_report

__all__ = ["Report", "write_report"]
