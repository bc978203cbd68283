"""What `specviz doctor` finds out."""
