"""What `specviz` exports, above the engine."""
