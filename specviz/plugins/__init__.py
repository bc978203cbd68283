"""Drafters and rules from outside specviz. Only the names that `specviz` exports are public."""
