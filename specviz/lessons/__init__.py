"""Guided lessons: their file format, and the data behind each step. No Qt and no torch. Internal."""
