# PyInstaller's recipe for the classroom edition. build_classroom.py runs it in an environment without torch.
import sys
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

HERE = Path(SPECPATH)


def modules(package):
    """Pages and commands are imported on first use, so name them all. Some cannot be imported here."""
    folder = Path(find_spec(package).origin).parent
    paths = (path.relative_to(folder.parent).with_suffix("") for path in folder.rglob("*.py"))
    return [".".join(path.parts).removesuffix(".__init__") for path in paths]


analysis = Analysis(
    [str(HERE / "classroom_main.py")],
    hiddenimports=[*modules("specviz"), *modules("specviz_app")],
    datas=[
        *collect_data_files("specviz_resources"),
        # `specviz doctor` reads the versions.
        *(file for name in ("PySide6_Essentials", "pyqtgraph", "numpy") for file in copy_metadata(name)),
    ],
    excludes=[
        *("torch", "transformers", "hf_xet"),
        *("PIL._avif", "PySide6.QtNetwork", "pyqtgraph.examples", "readline", "setuptools", "tkinter"),
    ],
)
# The window is in English.
analysis.datas = [entry for entry in analysis.datas if not entry[0].endswith(".qm")]
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="specviz",
    icon=None if sys.platform == "linux" else str(HERE / "specviz.png"),
    # One program serves both the commands and a double click.
    hide_console="hide-early" if sys.platform == "win32" else None,
)
COLLECT(program, analysis.binaries, analysis.datas, name="specviz-classroom")
