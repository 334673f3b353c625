"""Assays and tags: taking them in, storing their versions, and reading them back."""
