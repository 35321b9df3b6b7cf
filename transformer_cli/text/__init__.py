"""Text on its way to a model and back. Nothing here needs torch."""
