"""Does the work of a sweep, and yields it as updates. Start with `agenda.py`, then `runner.py`."""
