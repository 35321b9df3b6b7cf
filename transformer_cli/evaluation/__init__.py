"""How good translations are. Start at evaluate.py."""
