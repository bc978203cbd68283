"""The scenes' colours and type sizes, in Qt's terms."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette

from specviz.scene.core.colours import colour


@dataclass(frozen=True)
class Theme:
    dark: bool = False
    scale: float = 1.0
    """Views grow with the window; at 1 they fit a 1280×720 projector."""
    motion: bool = True
    """When off, an animation shows its end at once."""

    def colour(self, role: str) -> QColor:
        return named_colour(role, self.dark)

    def ink(self, role: str) -> QColor:
        """Returns the role's colour, with the contrast that text needs."""
        return named_colour(f"{role}/ink", self.dark)

    def tint(self, role: str, strength: float = 0.18) -> QColor:
        """Returns the role's colour, washed towards the panel's."""
        return named_colour(f"{role}/{100 * strength:g}", self.dark)

    def px(self, length: float) -> int:
        return round(length * self.scale)

    def font(self, size: float, *, bold: bool = False, mono: bool = False) -> QFont:
        return pixel_font(self.px(size), bold, mono)

    def palette(self) -> QPalette:
        palette = QPalette(self.colour("panel"), self.colour("window"))
        role = QPalette.ColorRole
        uses = {
            "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
            "panel": (role.Base, role.ToolTipBase, role.HighlightedText),
            "muted": (role.PlaceholderText,),
            "target": (role.Highlight, role.Link, role.Accent),
        }
        for name, roles in uses.items():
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
            QPushButton:checked {{ background: {line}; border-color: {text}; }}
            QPushButton[large="true"] {{ font-size: 19px; padding: 11px 28px; border-radius: 9px; }}
            #summary {{ text-align: left; }}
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
def pixel_font(pixels: int, bold: bool, mono: bool = False) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
    if mono:
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setFamilies(["DejaVu Sans Mono", "Menlo", "Consolas", fixed.family()])
    font.setPixelSize(pixels)
    font.setBold(bold)
    return font


@cache
def named_colour(name: str, dark: bool) -> QColor:
    return QColor(colour(name, dark))
