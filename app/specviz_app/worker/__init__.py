"""The thread that owns the models, and the window's side of it."""
