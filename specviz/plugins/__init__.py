"""Drafters and rules from outside specviz. Internal, but for what `specviz` exports."""
