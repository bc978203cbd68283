"""`specviz bench`: speed figures as ratios of interleaved runs. Internal."""
