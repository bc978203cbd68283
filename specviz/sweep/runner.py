"""This module has moved."""

from specviz.sweep.running.runner import REWRITTEN as REWRITTEN  # noqa: F401
from specviz.sweep.running.runner import STRETCH as STRETCH  # noqa: F401
from specviz.sweep.running.runner import LoadedDraft as Entrant  # noqa: F401
from specviz.sweep.running.runner import sweep as sweep  # noqa: F401
