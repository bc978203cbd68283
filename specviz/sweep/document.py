"""This module has moved."""

from specviz.sweep.files.saved import is_sweep as is_sweep
from specviz.sweep.files.saved import read_sweep as read_sweep
