"""This module has moved."""

from specviz.sweep.rows import figure_cells as figure_cells  # noqa: F401
from specviz.sweep.rows import headings as headings  # noqa: F401
