"""This module has moved."""

from specviz.sweep.files import saved
from specviz.sweep.files.saved import is_saved_sweep as is_saved_sweep  # noqa: F401
from specviz.sweep.files.saved import is_sweep as is_sweep  # noqa: F401
from specviz.sweep.files.saved import read_sweep as read_sweep  # noqa: F401
from specviz.sweep.files.saved import write_sweep as write_sweep  # noqa: F401


def SweepFile(*arguments, holds_them):
    return saved.SweepFile(*arguments, up_to_date=holds_them)
