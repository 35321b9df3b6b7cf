"""HTTP in, translations out, by LibreTranslate's API. Start at app.py."""
