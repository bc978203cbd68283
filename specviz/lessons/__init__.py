"""Guided lessons: their file format, their slides and their figures. This needs neither Qt nor torch."""
