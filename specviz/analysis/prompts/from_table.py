"""Prompts in the prompt column of a CSV or TSV file."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from specviz.analysis.prompts.prompt import MAX_PROMPTS, BadLine, Prompt, category_of, field_name
from specviz.analysis.prompts.text import MAX_BYTES

_PROMPT = ("prompt", "prompts")
_COMPANIONS = {"category", "id", "question_id"}
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\0"
_TITLE_LINES = 30


@dataclass(frozen=True)
class Heading:
    line: int
    delimiter: str
    names: list[str]

    @property
    def alone(self) -> bool:
        return sum(map(bool, self.names)) == 1

    @property
    def unmistakable(self) -> bool:
        """Whether it could not be a title, nor a prompt such as "Be brief, prompt, and kind"."""
        return bool(_COMPANIONS.intersection(self.names)) or (self.delimiter == "\t" and not self.alone)


def find_heading(text: str) -> Heading | None:
    found = []
    for number, line in enumerate(islice(io.StringIO(text), _TITLE_LINES), 1):
        for delimiter in _DELIMITERS if len(line) < 10_000 else "":
            names = [*map(field_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))]
            if any(name in _PROMPT for name in names):
                # In a file of one column, nothing tells which mark would have needed quoting.
                found.append(Heading(number, delimiter if len(names) > 1 else _NO_DELIMITER, names))
    # A title above the header may have "Prompts" in it too.
    return max(found, key=lambda heading: (heading.unmistakable, "prompt" in heading.names), default=None)


def table_prompts(text: str, heading: Heading) -> Iterator[Prompt]:
    names = heading.names
    prompts = [index for index, name in enumerate(names) if name in _PROMPT]
    categories = [index for index, name in enumerate(names) if name == "category"]
    for name, columns in (("prompt", prompts), ("category", categories)):
        if len(columns) > 1:
            raise BadLine(heading.line, f"{len(columns)} columns are named “{name}”. Rename all but one.")
    width = max(index for index, name in enumerate(names) if name) + 1
    filled = (row for row in _rows(text, heading) if any(row[1]) and [*map(field_name, row[1])] != names)
    rows = list(islice(filled, MAX_PROMPTS + 1))
    usual = max(len(names), min((len(cells) for _, cells in rows), default=0))

    for line, cells in rows:
        # An unquoted delimiter may also have pushed a later column's empty cell over the edge.
        if any(cells[width:]) or (len(cells) > usual and prompts[0] < width - 1):
            raise BadLine(
                line,
                f"this row has more cells than the header's {width}. "
                f"Put double quotes around a prompt that holds {heading.delimiter!r}.",
            )
        padded = cells + [""] * width
        if not padded[prompts[0]]:
            raise BadLine(line, "this row has no prompt. Fill it in, or remove the row.")
        yield Prompt(padded[prompts[0]], category_of(padded[categories[0]] if categories else ""), line)


def _rows(text: str, heading: Heading) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    lines = islice(io.StringIO(text), heading.line, None)
    reader = csv.reader(lines, delimiter=heading.delimiter, skipinitialspace=True, strict=True)
    line = heading.line + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = heading.line + reader.line_num + 1
    except csv.Error:
        advice = 'Put double quotes around the whole cell, and write each one inside it as "".'
        raise BadLine(line, f"this row has a double quote that does not pair up. {advice}") from None
