"""The old place of `checksums`."""

from transformer_cli.corpora.reading import checksums

__all__ = ["checksums"]
