"""Text in, translations out. Start at translator.py."""
