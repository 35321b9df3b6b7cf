"""Parquet tables, flat or with Hugging Face's `translation` column. Needs pyarrow."""

from collections.abc import Iterator

from transformer_cli.corpora.readers import records
from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.storage.streams import check_expansion
from transformer_cli.text.normalize import Pair

_BATCH_ROWS = 256


def read(file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    return records.read(_rows(file), file, sides)


def _rows(file: CorpusFile) -> Iterator[records.Record]:
    try:
        from pyarrow import ArrowException, parquet  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        raise file.error("reading Parquet needs pyarrow: pip install pyarrow") from None

    with file.open_seekable() as stream:
        packed_bytes, unpacked_bytes = stream.seek(0, 2), 0
        try:
            table = parquet.ParquetFile(stream)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            check_expansion(file.name, packed_bytes, sum(g.total_byte_size for g in groups))
            for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
                unpacked_bytes += batch.nbytes  # the declared size counts repeated values once
                check_expansion(file.name, packed_bytes, unpacked_bytes)
                for row in map(records.flatten, batch.to_pylist()):
                    yield None, tuple(row), list(row.values())
        except (ArrowException, OSError, UnicodeError) as error:
            raise file.error(f"damaged, or not really .parquet ({error})") from None
