"""Saves runs and pages as files that other programs open. Importing this does not import Qt."""
