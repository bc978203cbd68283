"""Measurements of models, through the same interfaces that decoding uses. Internal."""
