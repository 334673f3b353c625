"""What each API process keeps in memory, so that a poll needs no query."""
