"""Settings, events and the files that hold them. Internal, but for what `specviz` exports."""
