"""This module has moved."""

from specviz.sweep.running.agenda import Advance as Advance  # noqa: F401
from specviz.sweep.running.agenda import Agenda as Agenda  # noqa: F401
from specviz.sweep.running.agenda import Task as Task  # noqa: F401
from specviz.sweep.running.agenda import reason_of as reason_of  # noqa: F401
from specviz.sweep.running.agenda import repeats as repeats  # noqa: F401
from specviz.sweep.running.agenda import this_machine as this_machine  # noqa: F401
from specviz.sweep.running.agenda import work_through as work_through  # noqa: F401
