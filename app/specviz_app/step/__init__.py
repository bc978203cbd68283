"""The Step tab."""
