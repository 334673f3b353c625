"""The installation: keys, backups and pruning."""
