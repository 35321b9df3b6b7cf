"""Text, figures and pages, drawn from an inspection or from the metrics of runs."""
