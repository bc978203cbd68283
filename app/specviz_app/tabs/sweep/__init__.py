"""The Sweep tab: every draft at every k over a set of prompts, and which to deploy.

`page.py` connects the other parts. From the top of the tab, they are the `form.py`, the `verdict.py` and the
`results.py`, which holds the charts, the tables and the answers. `work.py` runs the sweep and keeps its file.
"""
