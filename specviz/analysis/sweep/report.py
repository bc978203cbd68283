"""A sweep as JSON and as CSV."""

import codecs
import csv
import io
import json
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from specviz.analysis.prompts.prompt import Prompt
from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.intervals import Ratio
from specviz.analysis.sweep.results import Results, Row, problem_text
from specviz.analysis.sweep.verdict import verdict
from specviz.errors import SpecvizError
from specviz.trace.files import write_atomically
from specviz.trace.settings import untrusting

FORMAT, VERSION = "specviz-sweep", 1
_WITH_PREFILL = "forecast_speedup_with_prefill"
_COUNTS = ("rounds", "drafted", "accepted", "judged")


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise SpecvizError(f"Cannot tell how to write “{path.name}”. End its name with .csv or .json.")


def write_report(path: Path, results: Results, costs: Costs | None) -> None:
    check_suffix(path)
    if path.suffix.lower() == ".csv":
        write_atomically(path, _csv_lines(results, costs))
    else:
        write_atomically(path, [json.dumps(as_json(results, costs)).encode(), b"\n"])


def as_json(results: Results, costs: Costs | None) -> dict[str, Any]:
    """`costs` are the measured ones, or those that the user typed."""
    settings = msgspec.to_builtins(untrusting(results.settings))
    return {
        "format": FORMAT,
        "version": VERSION,
        "settings": {name: value for name, value in settings.items() if name not in ("draft", "prompt", "k")},
        "rule": msgspec.to_builtins(results.rule),
        "device": results.began and results.began.device,
        "dtype": results.began and results.began.dtype,
        "complete": results.complete,
        "notes": [*results.notes(), *map(problem_text, results.skipped)],
        "prompts": [{**_about(one.prompt), "token_ids": one.token_ids.tolist()} for one in results.swept],
        "skipped": [{**_about(one.prompt), "reason": one.reason} for one in results.skipped],
        "failed": [asdict(one) for one in results.failed],
        "results": [_figures(results, row, costs) for row in results.rows()],
        "categories": {
            category: [_figures(results, row, costs) for row in results.rows(category)]
            for category in results.categories
        },
        "costs": msgspec.to_builtins(costs),
        "verdict": _verdict(results, costs),
    }


def _about(prompt: Prompt) -> dict[str, Any]:
    return {"text": prompt.text, "category": prompt.category, "line": prompt.line}


def _ratios(row: Row, costs: Costs | None) -> dict[str, Ratio]:
    return {
        "tokens_per_pass": row.tokens_per_pass,
        "accepted_per_drafted": row.accepted_per_drafted,
        "alpha": row.alpha,
        "forecast_speedup": row.speedup(costs),
    }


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
    figures = _totals(results, row)
    for name, ratio in _ratios(row, costs).items():
        figures |= {name: ratio.value, f"{name}_interval": ratio.interval}
    figures |= _with_prefill(row.speedup_with_prefill(costs))
    return figures | {"acceptance_by_position": [asdict(ratio) for ratio in row.by_position]}


def _with_prefill(ratio: Ratio) -> dict[str, Any]:
    return {_WITH_PREFILL: ratio.value, f"{_WITH_PREFILL}_interval": ratio.interval}


def _verdict(results: Results, costs: Costs | None) -> dict[str, Any] | None:
    if not (found := verdict(results, costs)):
        return None
    best = found.best
    return {
        "speculate": found.speculate,
        "draft": best.draft,
        "k": best.k,
        "forecast_speedup": found.speedup.value,
        "forecast_speedup_interval": found.speedup.interval,
        **_with_prefill(found.with_prefill),
        "text": " ".join(
            filter(None, [f"{found.headline}.", found.reason, found.basis, results.repetition()])
        ),
        "engines": [asdict(recipe) for recipe in results.recipes(best.draft, best.k)],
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

    def record(scope: str, category: str, prompt: str, row: Row) -> dict[str, Any]:
        cells = {"scope": scope, "category": category, "prompt": prompt, "prompts": row.prompts}
        cells |= {"rule": results.rule.title, **_totals(results, row)}
        for name, ratio in _ratios(row, costs).items():
            low, high = ratio.interval or (None, None)
            cells |= {name: ratio.value, f"{name}_low": low, f"{name}_high": high}
        cells |= {"costs": whose, "batch_size": costs and costs.batch_size}
        shares = dict(enumerate(ratio.value for ratio in row.by_position))
        cells |= {f"acceptance_at_{node + 1}": shares.get(node) for node in range(max(results.ks))}
        return cells | {_WITH_PREFILL: row.speedup_with_prefill(costs).value}

    for category in (None, *results.categories):
        for row in results.rows(category):
            yield record("all" if category is None else "category", category or "", "", row)
    for one in results.swept:
        for row in results.rows():
            yield record("prompt", one.prompt.category, one.prompt.text, results.row(row.draft, row.k, [one]))


def _cell(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would run these as formulas, even after characters that it drops or in full width.
        first = next((char for char in value if char.isprintable() and not char.isspace()), " ")
        risky = unicodedata.normalize("NFKC", first) in tuple("=+-@") or value.startswith(("\t", "\r"))
        return f"'{value}" if risky else value
    return round(value, 4) if isinstance(value, float) else value
