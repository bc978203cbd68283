"""Colours, marks and type sizes. Each role has one colour in every view, and a mark beside it."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette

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
_COLOURS = {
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


@dataclass(frozen=True)
class Theme:
    dark: bool = False
    scale: float = 1.0
    """Views grow with the window; at 1 they fit a 1280×720 projector."""
    motion: bool = True
    """When off, an animation shows its end at once."""

    def colour(self, role: str) -> QColor:
        return _tint(self.dark, role, 1)

    def ink(self, role: str) -> QColor:
        """The role's colour, with the contrast that text needs."""
        return _ink(self.dark, role)

    def tint(self, role: str, strength: float = 0.18) -> QColor:
        """The role's colour, washed towards the panel's."""
        return _tint(self.dark, role, strength)

    def px(self, length: float) -> int:
        return round(length * self.scale)

    def font(self, size: float, *, bold: bool = False, mono: bool = False) -> QFont:
        return pixel_font(self.px(size), bold, mono)

    def palette(self) -> QPalette:
        palette = QPalette(self.colour("panel"), self.colour("window"))
        role = QPalette.ColorRole
        for name, roles in {
            "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
            "panel": (role.Base, role.ToolTipBase, role.HighlightedText),
            "muted": (role.PlaceholderText,),
            "target": (role.Highlight, role.Link, role.Accent),
        }.items():
            for each in roles:
                palette.setColor(each, self.colour(name))
        for each in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, self.tint("muted", 0.55))
        return palette

    def style_sheet(self) -> str:
        panel, line, text, muted = (self.colour(name).name() for name in ("panel", "line", "text", "muted"))
        return f"""
            #panel {{ background: {panel}; border: 1px solid {line}; border-radius: 8px; }}
            #prompt {{ background: {panel}; border: 1px solid {line}; border-radius: 6px; padding-top: 2px; }}
            QPushButton {{
                background: {panel}; border: 1px solid {line}; border-radius: 6px; padding: 5px 10px;
            }}
            QPushButton[menu="true"] {{ padding-right: 18px; }}
            QPushButton::menu-indicator {{ subcontrol-position: right center; right: 4px; }}
            QPushButton:hover, QPushButton:focus, #prompt:focus {{ border-color: {text}; }}
            QPushButton:pressed {{ background: {line}; }}
            QPushButton[primary="true"] {{ font-weight: bold; }}
            QPushButton[primary="true"]:enabled {{ background: {text}; color: {panel}; }}
            QPushButton[small="true"] {{ padding: 1px 8px; }}
            QCheckBox::indicator:unchecked {{ background: {panel}; border: 1px solid {muted}; }}
            #tabs {{ font-weight: bold; }}
            #tabs::tab {{ color: {muted}; padding: 2px 14px; margin: 2px 6px 0 0; border-radius: 6px; }}
            #tabs::tab:hover {{ background: {line}; color: {text}; }}
            #tabs::tab:selected {{ background: {text}; color: {panel}; }}
            QSplitter::handle {{ background: transparent; }}
            QStatusBar::item {{ border: none; }}
        """


@cache
def pixel_font(pixels: int, bold: bool, mono: bool) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
    if mono:
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setFamilies(["DejaVu Sans Mono", "Menlo", "Consolas", fixed.family()])
    font.setPixelSize(pixels)
    font.setBold(bold)
    return font


@cache
def _tint(dark: bool, role: str, strength: float) -> QColor:
    colour, panel = QColor(_COLOURS[_ALIASES.get(role, role)][dark]), QColor(_COLOURS["panel"][dark])
    pairs = (colour.red(), panel.red()), (colour.green(), panel.green()), (colour.blue(), panel.blue())
    red, green, blue = (round(mine * strength + back * (1 - strength)) for mine, back in pairs)
    return QColor(red, green, blue)


@cache
def _ink(dark: bool, role: str) -> QColor:
    darker = None if dark else _DARKER_AS_TEXT.get(_ALIASES.get(role, role))
    return QColor(darker) if darker else _tint(dark, role, 1)
