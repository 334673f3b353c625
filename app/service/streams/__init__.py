"""A stream as a whole: its settings, its transactions, and its state and health."""
