"""Decides which draft and k to deploy, given the counts and some costs. Start with `verdict.py`."""
