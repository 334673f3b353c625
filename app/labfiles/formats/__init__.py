"""Bytes to cells: a module for each file format. Each gives a `Table`, and `files.read` chooses among them."""
