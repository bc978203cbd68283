"""A sweep as JSON and as CSV."""

import codecs
import copy
import csv
import io
import json
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from specviz.errors import SpecvizError
from specviz.prompts.prompt import Prompt
from specviz.sweep.costs import Costs
from specviz.sweep.files.read_export import FORMAT, VERSION, ExportedResults
from specviz.sweep.intervals import Ratio
from specviz.sweep.judging.verdict import verdict
from specviz.sweep.results import Results
from specviz.sweep.rows import Row
from specviz.trace.files import write_atomically
from specviz.trace.settings import untrusting

_FORECAST, _MEASURED = "forecast_speedup", "measured_speedup"
_COUNTS = ("rounds", "drafted", "accepted", "judged")


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise SpecvizError(
            f"Cannot tell how to write “{path.name}”. End its name with .specviz, .csv or .json."
        )


def write_export(path: Path, results: Results, costs: Costs | None) -> None:
    check_suffix(path)
    if path.suffix.lower() == ".csv":
        write_atomically(path, _csv_lines(results, costs))
    else:
        write_atomically(path, [json.dumps(as_json(results, costs)).encode(), b"\n"])


def as_json(results: Results, costs: Costs | None) -> dict[str, Any]:
    if isinstance(results, ExportedResults) and costs == results.costs:
        return _as_exported(results)
    settings = msgspec.to_builtins(untrusting(results.settings))
    return {
        "format": FORMAT,
        "version": VERSION,
        "settings": {name: value for name, value in settings.items() if name not in ("draft", "prompt", "k")},
        "rule": msgspec.to_builtins(results.rule),
        "device": results.began and results.began.device,
        "dtype": results.began and results.began.dtype,
        "complete": results.complete,
        "notes": [*results.notes(), *map(results.problem, results.skipped)],
        "cautions": results.cautions(),
        "partial": results.shortfall(),
        "prompts": [
            {**_about(one.prompt), "token_ids": list(one.token_ids), "answer": one.answer}
            for one in results.swept
        ],
        "skipped": [{**_about(one.prompt), "reason": one.reason} for one in results.skipped],
        "failed": [{"draft": one.draft, "reason": one.reason} for one in results.failed],
        "results": [_figures(results, row, costs) for row in results.rows()],
        "categories": {
            category: [_figures(results, row, costs) for row in results.rows(category)]
            for category in results.categories
        },
        "costs": msgspec.to_builtins(costs),
        "verdict": _verdict(results, costs),
    }


def _as_exported(results: ExportedResults) -> dict[str, Any]:
    """Its commands are built again. An older export could not count changed answers or say "too close"."""
    content = copy.deepcopy(results.content)
    for rows in (content["results"], *content["categories"].values()):
        for row in rows:
            row.setdefault("changed", None)
    found = _verdict(results, results.costs)
    if found and (said := results.said) and (said.outcome or found["outcome"] != "too close"):
        found["text"] = content["verdict"].get("text", found["text"])
    return content | {"verdict": found}


def _about(prompt: Prompt) -> dict[str, Any]:
    return {"text": prompt.text, "category": prompt.category, "line": prompt.line}


def _acceptance(row: Row) -> dict[str, Ratio]:
    return {name: getattr(row, name) for name in ("tokens_per_pass", "accepted_per_drafted", "alpha")}


def _speedups(row: Row, costs: Costs | None) -> dict[str, Ratio]:
    """A measurement never stands under a forecast's name, nor the reverse."""
    found: dict[str, Ratio] = {}
    for name in (_FORECAST, _MEASURED):
        own = costs if costs and costs.figure == name else None
        found |= {name: row.speedup(own), f"{name}_with_prefill": row.speedup_with_prefill(own)}
    return found


def _with_intervals(ratios: dict[str, Ratio]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, ratio in ratios.items():
        found |= {name: ratio.value, f"{name}_interval": ratio.interval}
    return found


def _with_ends(name: str, ratio: Ratio) -> dict[str, float | None]:
    low, high = ratio.interval or (None, None)
    return {name: ratio.value, f"{name}_low": low, f"{name}_high": high}


def _totals(results: Results, row: Row) -> dict[str, Any]:
    return {
        "draft": row.draft,
        "k": row.k,
        "method": row.method,
        "estimate": row.method == "estimate",
        "lossless": results.lossless(row),
        "tokens": round(float(row.total.tokens)),
        **{name: row.count(getattr(row.total, name)) for name in _COUNTS},
    }


def _figures(results: Results, row: Row, costs: Costs | None) -> dict[str, Any]:
    figures = _totals(results, row) | _with_intervals(_acceptance(row) | _speedups(row, costs))
    by_position = [asdict(ratio) for ratio in row.by_position]
    return figures | {"acceptance_by_position": by_position, "changed": results.changed(row)}


def _verdict(results: Results, costs: Costs | None) -> dict[str, Any] | None:
    if not (found := verdict(results, costs)):
        return None
    best = found.best
    changed = results.changes.in_words() if results.changes else None
    sentences = [f"{found.headline}.", changed, found.reason, found.basis, results.repetition()]
    return {
        "speculate": found.speculate,
        "outcome": found.outcome,
        "draft": best.draft,
        "k": best.k,
        **_with_intervals(_speedups(best, costs)),
        "text": " ".join(filter(None, sentences)),
        "headline": found.headline,
        "reason": found.reason,
        "basis": found.basis,
        "rivals": [{"draft": draft, "k": k} for draft, k in found.rivals],
        "prompts_to_settle": found.prompts_to_settle,
        "engines": [asdict(recipe) for recipe in results.recipes(best.draft, best.k)],
        "facts": msgspec.to_builtins(results.infos[best.draft].facts),
    }


def _csv_lines(results: Results, costs: Costs | None) -> Iterator[bytes]:
    # Without the mark, Excel reads UTF-8 as the local code page.
    yield codecs.BOM_UTF8
    for number, record in enumerate(records(results, costs)):
        text = io.StringIO()
        csv.writer(text).writerows([*([record] if number == 0 else []), map(_cell, record.values())])
        yield text.getvalue().encode(errors="backslashreplace")


def records(results: Results, costs: Costs | None) -> Iterator[dict[str, Any]]:
    whose = "" if not costs else "specviz on this machine" if costs.measured else "typed"
    if costs and (costs.engine or costs.calculated_for):
        whose = costs.engine or f"calculated for {costs.calculated_for}"
    shortfall = results.shortfall() or ""

    def record(scope: str, category: str, prompt: str, row: Row) -> dict[str, Any]:
        cells = {"scope": scope, "category": category, "prompt": prompt, "prompts": row.prompts}
        cells |= {"rule": results.rule.title, **_totals(results, row)}
        speedups = _speedups(row, costs)
        for name, ratio in (_acceptance(row) | {_FORECAST: speedups[_FORECAST]}).items():
            cells |= _with_ends(name, ratio)
        cells |= {"costs": whose, "batch_size": costs and costs.batch_size}
        shares = dict(enumerate(ratio.value for ratio in row.by_position))
        cells |= {f"acceptance_at_{node + 1}": shares.get(node) for node in range(max(results.ks))}
        cells[f"{_FORECAST}_with_prefill"] = speedups[f"{_FORECAST}_with_prefill"].value
        cells |= _with_ends(_MEASURED, speedups[_MEASURED])
        cells[f"{_MEASURED}_with_prefill"] = speedups[f"{_MEASURED}_with_prefill"].value
        return cells | {"partial": shortfall, "changed": results.changed(row)}

    for category in (None, *results.categories):
        for row in results.rows(category):
            yield record("all" if category is None else "category", category or "", "", row)
    for place, one in enumerate(() if isinstance(results, ExportedResults) else results.swept):
        for row in results.rows():
            yield record(
                "prompt", one.prompt.category, one.prompt.text, results.row(row.draft, row.k, [place])
            )


def _cell(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would run these as formulas, even after characters that it drops or in full width.
        first = next((char for char in value if char.isprintable() and not char.isspace()), " ")
        risky = unicodedata.normalize("NFKC", first) in tuple("=+-@") or value.startswith(("\t", "\r"))
        return f"'{value}" if risky else value
    return round(value, 4) if isinstance(value, float) else value
