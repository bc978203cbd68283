"""Reads prompts from files, as editors and spreadsheets save them.

Start with `read_prompts` in `sets.py`. It goes through these steps:

1. `text.py` reads the file's bytes, and decodes them.
2. `from_json.py`, `from_table.py` or `from_parquet.py` splits the file into records (`records.py`).
3. `shapes.py` finds the conversation in each record, and makes a `Prompt` (`prompt.py`) of its turns.

`choosing.py` then picks the prompts for a sweep. `conversations.py` reads a file of messages for one run.
"""
