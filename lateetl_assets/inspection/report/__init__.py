"""One HTML page on the state of the warehouse. It needs no network, and has no script."""

from lateetl_assets.inspection.report.page import render_report

__all__ = ["render_report"]
