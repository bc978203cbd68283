"""This module has moved."""

from specviz.sweep.judging.calculated import calculated_costs as calculated_costs  # noqa: F401
from specviz.sweep.judging.calculated import mean_context as mean_context  # noqa: F401
