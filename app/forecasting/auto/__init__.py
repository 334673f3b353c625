"""The default method: the target's own past and a rough-set reduct of the rest, feeding LS-SVMs.

Start at `fitting.fit_auto`, which calls the stages in order. `forecaster.AutoForecaster` is what it makes.

1. `target_scale` puts the target in working units.
2. `own_past` summarises its assays as named groups of features, following `level_shifts`. A first LS-SVM fits them.
3. `attributes` says what every variable offers, and `selection` keeps what tells about the first fit's residuals.
4. `input_features` builds on what was kept, and `rbf_term` adds curvature. A second LS-SVM fits all the features.
5. `late_lab` corrects the forecast by the tags that arrive after the origin.
6. `delay_embedding` takes over where a plant follows a strongly nonlinear law.
7. `guards` fall back on the first fit, or on the last value, when the newest errors call for it.
"""
