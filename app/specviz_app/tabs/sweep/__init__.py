"""The Sweep tab: every draft at every k over a set of prompts, and which to deploy."""
