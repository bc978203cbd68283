"""Reads prompts from files, as editors and spreadsheets save them."""
