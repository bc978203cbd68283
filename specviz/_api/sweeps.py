"""A sweep's results, as a script or a notebook wants them."""

import os
from html import escape
from pathlib import Path
from typing import Any, Literal

from specviz.errors import SpecvizError
from specviz.replay.prose.wording import counted
from specviz.sweep.files.saved import write_sweep
from specviz.sweep.files.write_export import as_json, records, write_export
from specviz.sweep.judging.verdict import short_names, verdict
from specviz.sweep.results import Results
from specviz.sweep.rows import figure_cells, headings
from specviz.trace.files import SUFFIX


class Sweep:
    """What `Session.sweep` returns."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def rows(self, scope: Literal["all", "category", "prompt"] = "all") -> list[dict[str, Any]]:
        """The CSV file's rows: each draft and k, over all prompts, or for each category or prompt."""
        if scope not in ("all", "category", "prompt"):
            raise SpecvizError(f"scope is {scope!r}, but must be all, category or prompt.")
        return [row for row in records(self._results, self._results.costs) if row["scope"] == scope]

    def report(self) -> dict[str, Any]:
        """What `specviz compare --json` prints."""
        return as_json(self._results, self._results.costs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a sweep that opens again (.specviz), or as .csv or .json."""
        if Path(path).suffix.lower() == SUFFIX:
            write_sweep(Path(path), self._results)
        else:
            write_export(Path(path), self._results, self._results.costs)

    def __repr__(self) -> str:
        return f"<specviz.Sweep: {self._summary()}>"

    def _repr_html_(self) -> str:
        results, names = self._results, short_names(self._results.drafts)
        body = [
            [
                names[row.draft],
                str(row.k),
                *(c.text for c in figure_cells(row, results.costs)),
                results.label(row),
            ]
            for row in results.rows()
        ]
        lines = [
            ("th", ["Draft", "k", *headings(results.costs), "Counts"]),
            *(("td", cells) for cells in body),
        ]
        table = "".join(
            f"<tr>{''.join(f'<{tag}>{escape(c)}</{tag}>' for c in cells)}</tr>" for tag, cells in lines
        )
        notes = escape(" ".join(results.notes()))
        return f"<div><b>{escape(self._summary())}</b><table>{table}</table><small>{notes}</small></div>"

    def _summary(self) -> str:
        found = verdict(self._results, self._results.costs)
        return counted(len(self._results.swept), "prompt") + (f". {found.headline}" if found else "")
