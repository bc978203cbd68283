"""This module has moved."""

from specviz.sweep.running.agenda import Halt as Halt  # noqa: F401
