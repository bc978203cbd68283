"""This module has moved."""

from specviz.sweep.recipes import DraftFacts as DraftFacts  # noqa: F401
from specviz.sweep.recipes import family_named as family_named  # noqa: F401
from specviz.sweep.recipes import family_of as family_of  # noqa: F401
