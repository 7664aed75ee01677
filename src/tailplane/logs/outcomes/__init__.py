"""A test run's output and reports, read into each test's outcome and the counts."""

from tailplane.logs.outcomes.results import Names, Results, own_name
from tailplane.logs.outcomes.runners import NAMING_VARIABLES, REPORT_FILES, RUNNERS, naming_tests, read_results

__all__ = [
    "NAMING_VARIABLES", "REPORT_FILES", "RUNNERS", "Names", "Results", "naming_tests", "own_name", "read_results"
]  # fmt: skip
