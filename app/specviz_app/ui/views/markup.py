"""Keeps Qt from reading token and prompt text as HTML."""

import html


def literal(text: str) -> str:
    """Returns rich text that shows exactly `text`, for tooltips and labels, where Qt guesses at HTML."""
    return f'<qt><span style="white-space: pre-wrap">{html.escape(text)}</span></qt>'
