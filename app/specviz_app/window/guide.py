"""Help ▸ How to read this window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout, QWidget

from specviz import __version__
from specviz_resources import GUIDE


def show_guide(parent: QWidget) -> None:
    dialog = QDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(f"How to read specviz {__version__}")
    dialog.resize(720, 600)
    page = QTextBrowser()
    page.setMarkdown(GUIDE.read_text(encoding="utf-8"))
    QVBoxLayout(dialog).addWidget(page)
    dialog.show()
