"""Records in Parquet, in which the Hugging Face hub serves datasets."""

from collections.abc import Iterator
from pathlib import Path

from specviz.errors import SpecvizError, first_line
from specviz.prompts.records import PromptRecord, field_name
from specviz.prompts.shapes import wanted_fields

_BATCH_ROWS = 32


def is_parquet(data: bytes, suffix: str) -> bool:
    return suffix == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1"))


def parquet_records(
    data: bytes, path: Path, key: str | None, most_rows: int, most_bytes: int
) -> Iterator[PromptRecord]:
    """Yields a record for each row. `most_bytes` limits the unpacked size of the columns that are read."""
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise SpecvizError("Reading Parquet needs pyarrow. Install it, or save the file as JSON.") from None
    try:
        file = ParquetFile(pyarrow.BufferReader(data))
        # The other columns may hold pictures. They stay, empty, for a message that lists the fields.
        empty = dict.fromkeys(file.schema_arrow.names)
        wanted = wanted_fields(key)
        columns = [name for name in empty if field_name(name) in wanted]
        if file.metadata.num_rows > most_rows:
            raise SpecvizError(f"“{path.name}” holds over {most_rows:,} prompts. Choose a shorter file.")
        number = 0
        size = 0
        # Parquet stores a repeated text once, so the size shows only as the rows are unpacked.
        for batch in file.iter_batches(_BATCH_ROWS, columns=columns):
            size += batch.nbytes
            if size > most_bytes:
                raise SpecvizError(
                    f"“{path.name}” unpacks to over {most_bytes // 2**20:,} MB. Choose a shorter file."
                )
            for row in batch.to_pylist():
                number += 1
                yield PromptRecord(empty | row, item=number)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise SpecvizError(
            f"“{path.name}” is not a whole Parquet file: {first_line(error)}. Download it again."
        ) from None
