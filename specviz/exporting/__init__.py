"""What leaves specviz: export requests, Chrome traces and JSON."""
