"""Each role has one colour in every view, and each fate a mark beside it.

A colour's name is a role, such as `target`; or `target/20`, for 20% of it; or `target/ink`, for text.
"""

from functools import cache

MARKS = {
    "pending": "?",
    "accepted": "✓",
    "rejected": "✕",
    "unjudged": "–",
    "correction": "↻",
    "bonus": "+",
    "plain": "•",
}
FATE_NAMES = {**{fate: fate for fate in MARKS}, "pending": "drafted", "unjudged": "never judged"}
_ALIASES = {
    "pending": "draft",
    "bonus": "target",
    "shift": "rejected",
    "plain": "target",
    "residual": "correction",
    "unjudged": "muted",
}

# The hues are Okabe and Ito's, for colour-blind viewers. Each pair is (light theme, dark theme).
ROLES = {
    "window": ("#eff1f5", "#14171d"),
    "panel": ("#ffffff", "#1e222b"),
    "line": ("#d3d8e2", "#3b4252"),
    "text": ("#1b1f2a", "#eceff4"),
    "muted": ("#5a6478", "#a5aec0"),
    "target": ("#0072b2", "#56b4e9"),
    "draft": ("#e69f00", "#f0b429"),
    "accepted": ("#009e73", "#35cc9f"),
    "rejected": ("#d55e00", "#ff8552"),
    "correction": ("#9552ad", "#d29be8"),
}
_DARKER_AS_TEXT = {"draft": "#8f5f00", "accepted": "#007455", "rejected": "#b34700", "correction": "#823f9b"}


@cache
def colour(name: str, dark: bool) -> str:
    """Returns a named colour as `#rrggbb`."""
    role, _, shade = name.partition("/")
    role = _ALIASES.get(role, role)
    full = _in_theme(role, dark)
    if shade == "ink":
        return full if dark else _DARKER_AS_TEXT.get(role, full)
    return _mixed(full, _in_theme("panel", dark), float(shade or 100) / 100)


def _in_theme(role: str, dark: bool) -> str:
    in_light, in_dark = ROLES[role]
    return in_dark if dark else in_light


def _mixed(front: str, back: str, strength: float) -> str:
    channels = zip(bytes.fromhex(front[1:]), bytes.fromhex(back[1:]), strict=True)
    mixed = bytes(round(over * strength + under * (1 - strength)) for over, under in channels)
    return f"#{mixed.hex()}"
