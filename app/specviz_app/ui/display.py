"""Checks for what Qt needs. Without it, Qt aborts the process instead of raising."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from specviz.engines.torch.doctor.findings import Finding
from specviz.errors import first_line
from specviz.installation import reinstall_advice, route

PROBE_FLAG = "--probe-window"
"""The classroom edition has no `python -m`, so its launcher takes this instead."""
_FONT_FIX = "Install one. On Debian or Ubuntu: sudo apt install fonts-dejavu-core"
NO_FONTS = f"Qt finds no fonts, so it cannot draw text. {_FONT_FIX}"
_HEADLESS = "`specviz run`, `inspect`, `compare`, `audit` and `export` need no window."
_NO_DISPLAY = "There is no display to open the window on."
_NEED_NO_QT = "`specviz run`, `inspect`, `compare` and `audit` work without them."
_EXPLAINED = 2
"""The exit status after a message that says why Qt cannot start."""
_PROBE_SECONDS = 60

# What Qt's own libraries link to, with the Debian package of each.
_ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11.so.6": "libx11-6",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libdbus-1.so.3": "libdbus-1-3",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_BY_PLATFORM = {
    "xcb": {
        "libX11-xcb.so.1": "libx11-xcb1",
        "libxcb-cursor.so.0": "libxcb-cursor0",
        "libxcb-icccm.so.4": "libxcb-icccm4",
        "libxcb-image.so.0": "libxcb-image0",
        "libxcb-keysyms.so.1": "libxcb-keysyms1",
        "libxcb-randr.so.0": "libxcb-randr0",
        "libxcb-render.so.0": "libxcb-render0",
        "libxcb-render-util.so.0": "libxcb-render-util0",
        "libxcb-shape.so.0": "libxcb-shape0",
        "libxcb-shm.so.0": "libxcb-shm0",
        "libxcb-sync.so.1": "libxcb-sync1",
        "libxcb-util.so.1": "libxcb-util1",
        "libxcb-xfixes.so.0": "libxcb-xfixes0",
        "libxcb-xkb.so.1": "libxcb-xkb1",
        "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    },
    "wayland": {
        "libwayland-client.so.0": "libwayland-client0",
        "libwayland-cursor.so.0": "libwayland-cursor0",
    },
}


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _platform() -> str:
    """Return the platform that Qt will use: the first with a display, of a list such as `wayland;xcb`."""
    wanted = os.environ.get("QT_QPA_PLATFORM") or "wayland;xcb"
    names = [choice.partition(":")[0] for choice in wanted.split(";")]
    return next(filter(_has_display, names), names[-1])


def _has_display(platform: str) -> bool:
    variable = {"xcb": "DISPLAY", "wayland": "WAYLAND_DISPLAY"}.get(platform)
    return variable is None or bool(os.environ.get(variable))


def _missing(platform: str) -> dict[str, str]:
    needed: dict[str, str] = {}
    if sys.platform == "linux":
        needed = _ALWAYS | _BY_PLATFORM.get(platform, {})
    return {library: package for library, package in needed.items() if not _loads(library)}


def _install(missing: dict[str, str]) -> str:
    return f"On Debian or Ubuntu: sudo apt install {' '.join(missing.values())}"


def _lacks_display() -> bool:
    # Wayland has a default socket, so only Qt can tell whether it is there.
    return sys.platform == "linux" and _platform() == "xcb" and not _has_display("xcb")


def drawing_problem(platform: str = "offscreen") -> str | None:
    """Say why Qt cannot draw at all, or return None if it can. This imports Qt."""
    if missing := _missing(platform):
        return f"Qt needs system libraries that are missing. {_install(missing)}. {_NEED_NO_QT}"
    try:
        import PySide6.QtWidgets  # noqa: F401
    except ImportError as error:
        return f"Qt does not load: {first_line(error)}. {reinstall_advice()}"
    return None


def display_problem() -> str | None:
    return f"{_NO_DISPLAY} {_HEADLESS}" if _lacks_display() else drawing_problem(_platform())


@contextmanager
def no_abort() -> Iterator[None]:
    """Turn Qt's abort into a message. It aborts while making the application, if the display refuses it."""
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler

    heard: list[str] = []

    def hear(kind: QtMsgType, _context: object, message: str) -> None:
        heard.append(message)
        if kind == QtMsgType.QtFatalMsg:
            reason = heard[0].strip().splitlines()[0].rstrip(".")
            print(
                f"specviz: Qt cannot open a window: {reason}. "
                f"Check DISPLAY, WAYLAND_DISPLAY and QT_QPA_PLATFORM. {_HEADLESS}",
                file=sys.stderr,
                flush=True,
            )
            # Qt aborts as soon as this returns.
            os._exit(_EXPLAINED)

    previous = qInstallMessageHandler(hear)
    try:
        yield
    finally:
        qInstallMessageHandler(previous)
        for message in heard:
            print(message, file=sys.stderr)


def has_fonts() -> bool:
    """Qt lists a few generic families even where no font is installed, so ask which one it would use."""
    from PySide6.QtGui import QFont, QFontInfo

    return bool(QFontInfo(QFont()).family())


def probe() -> int:
    """Start Qt, and print its platform and whether it has fonts."""
    if problem := drawing_problem(_platform()):
        print(problem, file=sys.stderr)
        return _EXPLAINED
    from PySide6.QtWidgets import QApplication

    with no_abort():
        app = QApplication(["specviz"])
    print(app.platformName(), int(has_fonts()))
    return 0


def check_desktop() -> list[Finding]:
    """Check Qt's libraries, the display and the fonts, for `specviz doctor`."""
    if missing := _missing(_platform()):
        detail = f"missing {', '.join(missing)}"
        findings = [Finding("qt", "Qt's libraries", detail, "problem", _install(missing))]
    else:
        findings = [Finding("qt", "Qt's libraries", "none is missing")]
    platform = _platform()
    environment = dict(os.environ)
    if _lacks_display():
        fix = f"Use a desktop session, or `ssh -X`. {_HEADLESS}"
        findings.append(Finding("display", "Display", "none, so the window cannot open", "note", fix))
        platform = "offscreen"
        environment["QT_QPA_PLATFORM"] = platform
    if not _missing(platform):
        findings += _try_starting(environment)
    return findings


def _try_starting(environment: dict[str, str]) -> list[Finding]:
    """Start Qt in a process of its own, because a broken Qt takes its process down."""
    arguments = [PROBE_FLAG] if route() == "classroom" else ["-P", "-m", "specviz_app.ui.display"]
    command = [sys.executable, *arguments]
    try:
        ended = subprocess.run(command, env=environment, capture_output=True, timeout=_PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return [Finding("window", "Qt", f"does not start: {first_line(error)}", "problem", _HEADLESS)]
    if ended.returncode:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        fix = last_line.removeprefix("specviz: ") if ended.returncode == _EXPLAINED else reinstall_advice()
        return [Finding("window", "Qt", f"does not start (exit {ended.returncode})", "problem", fix)]
    platform, fonts = ended.stdout.decode(errors="replace").split()[-2:]
    findings = [Finding("window", "Qt", f"starts, on the {platform} platform")]
    if fonts == "0":
        findings.append(Finding("fonts", "Fonts", "none, so no text can be drawn", "problem", _FONT_FIX))
    return findings


if __name__ == "__main__":
    sys.exit(probe())
