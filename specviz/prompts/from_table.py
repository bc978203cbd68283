"""Records in the rows of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat

from specviz.prompts.records import BadLine, Fields, PromptRecord, field_name
from specviz.prompts.shapes import CONVERSATIONS, PLAIN_NAMES, wanted_fields

FENCE = re.compile(r"```\w*")
_COMPANIONS = {"category", "id", "question_id"}
_USUAL = {"", "answer", "output", "response", *wanted_fields(None)}
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\0"
_TITLE_LINES = 30
_MOST_CELLS = 16_384
"""A spreadsheet has no more columns."""
_INDENT = re.compile(r" {4}|\t")


@dataclass(frozen=True)
class Heading:
    line: int
    delimiter: str
    names: list[str]
    key: str | None
    prompt: str
    """The name of the prompts' column."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.names))

    @property
    def familiar(self) -> bool:
        """Whether it has the names that a dataset's columns have."""
        return bool(_COMPANIONS.intersection(self.names)) or (self.filled > 1 and set(self.names) <= _USUAL)

    @property
    def unmistakable(self) -> bool:
        """Whether it could not be a title, nor a prompt such as "Be brief, prompt, and kind"."""
        return self.familiar or (self.delimiter == "\t" and self.filled > 1)


def find_heading(text: str, key: str | None) -> Heading | None:
    wanted = [field_name(key)] if key else ["prompt", "prompts", *PLAIN_NAMES]
    found, widest = [], dict.fromkeys(_DELIMITERS, 0)
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for delimiter in _DELIMITERS if len(line) < 10_000 else "":
            names = [*map(field_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))]
            prompt = next((name for name in wanted if name in names), "")
            # In a file of one column, nothing tells which mark would have needed quoting.
            heading = Heading(number, delimiter if len(names) > 1 else _NO_DELIMITER, names, key, prompt)
            # Under a row as wide as this one, "question" is more likely a cell than a heading.
            cell = prompt in PLAIN_NAMES and 1 < heading.filled <= widest[delimiter]
            if prompt and (heading.familiar or not cell):
                found.append(heading)
            widest[delimiter] = max(widest[delimiter], heading.filled)
    # A title above the header may have "Prompts" in it too.
    return max(found, key=lambda each: (each.unmistakable, -wanted.index(each.prompt)), default=None)


def table_records(text: str, heading: Heading, most: int) -> Iterator[PromptRecord]:
    names = heading.names
    keys = names if heading.key else ["prompt" if name == "prompts" else name for name in names]
    column = names.index(heading.prompt)
    # A cell is text, never a list of messages, so a column with such a name is something else.
    used = wanted_fields(heading.key) - (set(CONVERSATIONS) - {heading.prompt})
    for name in sorted(used):
        if keys.count(name) > 1:
            raise BadLine(heading.line, f"{keys.count(name)} columns are named “{name}”. Rename all but one.")
    width = max(index for index, name in enumerate(names) if name) + 1
    found = (row for row in _rows(text, heading) if [*map(field_name, row[1])] != names)
    rows = list(islice(found, most + 1))
    if len(rows) > most:
        raise BadLine(rows[-1][0], f"the table has over {most:,} prompts by here. Choose a shorter file.")
    usual = max(len(names), min((len(cells) for _, cells in rows), default=0))

    for line, cells in rows:
        # An unquoted delimiter may also have pushed a later column's empty cell over the edge.
        if any(map(str.strip, cells[width:])) or (len(cells) > usual and column < width - 1):
            raise BadLine(
                line,
                f"this row has more cells than the header's {width}. "
                f"Put double quotes around a prompt that holds {heading.delimiter!r}.",
            )
        if FENCE.fullmatch("".join(cells)):
            raise BadLine(line, "this is a code fence. Remove it, and any text outside the table.")
        if not "".join(cells[column : column + 1]).strip():
            raise BadLine(line, "this row has no prompt. Fill it in, or remove the row.")
        yield PromptRecord(Fields(pair for pair in zip(keys, cells, strict=False) if pair[0] in used), line)


def _rows(text: str, heading: Heading) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank. A cell keeps its outer spaces in quotes, or if they indent code."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    header, *lines = (line + "\n" for line in text.split("\n")[heading.line - 1 :])
    lined_up = any(name != name.strip() for name in header.rstrip("\n").split(heading.delimiter))
    reader = csv.reader(lines, delimiter=heading.delimiter, skipinitialspace=True, strict=True)
    done = 0
    try:
        for cells in reader:
            written = "".join(lines[done : reader.line_num])
            if len(cells) > _MOST_CELLS:
                problem = f"this row has over {_MOST_CELLS:,} cells. Check that it is the right file."
                raise BadLine(heading.line + done + 1, problem)
            if any(map(str.strip, cells)):
                kept = [_trimmed(cell, written) for cell in cells]
                if not lined_up and _INDENT.search(written):
                    kept = _with_indents(kept, written, heading.delimiter)
                yield heading.line + done + 1, kept
            done = reader.line_num
    except csv.Error:
        advice = 'Put double quotes around the whole cell, and write each one inside it as "".'
        problem = f"this row has a double quote that does not pair up. {advice}"
        raise BadLine(heading.line + done + 1, problem) from None


def _with_indents(cells: list[str], written: str, delimiter: str) -> list[str]:
    """Python's csv module, and so pandas, puts no quotes around a cell for its spaces alone."""
    whole = next(csv.reader(io.StringIO(written), delimiter=delimiter))
    return [
        bare if cell and _INDENT.match(bare) and bare.strip() == cell else cell
        for cell, bare in zip(cells, chain(whole, repeat("")), strict=False)
    ]


def _trimmed(cell: str, written: str) -> str:
    """Without its outer spaces, unless the row as it was written has it in quotes."""
    quoted = '"' + cell.replace('"', '""') + '"'
    if cell == cell.strip() or quoted in written:
        return cell
    return cell.strip()
