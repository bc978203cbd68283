import sys

from specviz_app.command import main

sys.exit(main())
