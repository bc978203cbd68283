"""Settings, events and the files that hold them. Only the names that `specviz` exports are public."""
