"""Finds, loads and runs real models: the only home of torch and transformers. Internal."""
