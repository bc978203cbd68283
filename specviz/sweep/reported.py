"""This module has moved."""

from specviz.sweep.files.read_export import ExportedResults as Reported  # noqa: F401
