"""The command `export`, for a sweep."""

from pathlib import Path

from specviz.trace.claims import Claim, check_not_an_input
from specviz.trace.files import check_writable
from specviz_app.export import headless


def export_sweep(path: Path, out: Path, view: str, dark: bool, scale: float | None) -> None:
    """One chart, at the verdict's draft and k; or the figures, as `compare --out` writes them."""
    from specviz.scene.sweeps import Subject
    from specviz.sweep.document import read_sweep
    from specviz.sweep.report import write_report

    results = read_sweep(path)
    subject = Subject.at_verdict(results)
    check_not_an_input(out, [path])
    with Claim(out):
        check_writable(out)
        if out.suffix.lower() in (".csv", ".json"):
            write_report(out, results, results.price)
            return
        headless.start_qt()
        from specviz_app.tabs.sweep.figures import write_chart

        write_chart(out, subject, "speed" if view == "all" else view, dark, scale)
