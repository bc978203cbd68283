"""Reads and writes sweeps: the saved log, which can be resumed, and the exports, which hold totals."""
