"""The other toolkits: how to install each one and how to run it at its best."""
