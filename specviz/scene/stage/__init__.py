"""The stage, which shows one round. Start with layout.py."""
