"""This module has moved."""

from specviz.sweep.files.write_export import as_json as as_json  # noqa: F401
from specviz.sweep.files.write_export import check_suffix as check_suffix  # noqa: F401
from specviz.sweep.files.write_export import records as records  # noqa: F401
from specviz.sweep.files.write_export import write_export as write_report  # noqa: F401
