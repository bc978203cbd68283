"""This module has moved."""

from specviz.sweep.judging.verdict import Recommendation as Recommendation  # noqa: F401
from specviz.sweep.judging.verdict import short_names as short_names  # noqa: F401
from specviz.sweep.judging.verdict import verdict as verdict  # noqa: F401
