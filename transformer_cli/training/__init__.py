"""From a config to a trained run folder. Start at job.py."""
