"""Checks for what Qt needs on Linux. Without it, Qt aborts the process instead of raising."""

import ctypes
import os
import sys

_HEADLESS = "`specviz run` and `specviz inspect` need no window."
_ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def display_problem() -> str | None:
    if not sys.platform.startswith("linux"):
        return None
    platform = os.environ.get("QT_QPA_PLATFORM") or (
        "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    )
    if platform == "xcb" and not os.environ.get("DISPLAY"):
        return f"There is no display to open the window on. {_HEADLESS}"
    needed = _ALWAYS | _FOR_X11 if platform == "xcb" else _ALWAYS
    if missing := [package for library, package in needed.items() if not _loads(library)]:
        return (
            "The window needs system libraries that are missing. On Debian or Ubuntu: "
            f"sudo apt install {' '.join(missing)}. {_HEADLESS}"
        )
    return None
