"""This module has moved."""

from specviz.sweep.running.pass_costs import measure_pass_costs as measure_pass_costs  # noqa: F401
from specviz.sweep.running.pass_costs import time_pass as time_pass  # noqa: F401
