"""Rows to series: given a table and its layout, whose each value is, and when. `assembler` is the way in."""
