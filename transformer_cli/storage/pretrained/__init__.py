"""Models from Transformers: finding one, reading it through the library, and keeping it."""
