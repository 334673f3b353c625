"""The default method: a rough-set reduction feeding LS-SVMs."""
