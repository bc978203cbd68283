"""Where the classroom edition starts."""

import sys

from specviz_app import command
from specviz_app.ui import display

sys.exit(display.probe() if sys.argv[1:] == [display.PROBE_FLAG] else command.main())
