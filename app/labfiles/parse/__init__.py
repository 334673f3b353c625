"""What a text means: a time, a number, a unit or a name."""
