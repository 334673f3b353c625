"""Which column is what, going by a table's first rows. `columns.find_layout` is the way in.

A new spelling of a title goes in `roles`, a new form of header in `header`, a new arrangement of values in `columns`.
"""
