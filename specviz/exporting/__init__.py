"""What leaves specviz and needs no Qt to write: export requests, JSON, Chrome traces and web pages."""
