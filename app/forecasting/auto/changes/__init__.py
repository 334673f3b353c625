"""The forecaster of changes: how far the target will move from its last assay, at each step ahead."""
