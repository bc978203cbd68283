"""What a pass would take on any machine, calculated from its bandwidth and FLOP/s.

Start with `Workload` in `passes.py`, which puts a machine (`hardware.py`) and a model (`sizes.py`) together.
`checks.py` says how far real passes are from the calculation. docs/roofline.md has the formulas.
"""
