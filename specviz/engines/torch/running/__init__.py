"""Passes and caches, on each device."""
