"""Data that ships with specviz. Internal."""

from pathlib import Path

FOLDER = Path(__file__).parent
FIRST_RECORDING = FOLDER / "recordings" / "sky.specviz"
PRESETS = FOLDER / "presets.json"
GUIDE = FOLDER / "guide.md"
BENCH_PROMPTS = FOLDER / "bench_prompts.json"
