"""The default method: rough-set reductions feeding LS-SVMs in two forms.

Start at `fitting.fit_auto`, which calls the stages in order. `forecaster.AutoForecaster` is what it makes.

1. `target_scale` puts the target in working units.
2. `changes` forecasts how far the target will move from its last assay. It is the better form while nothing is newer
   than that assay. A first LS-SVM fits the target's own past, and what that leaves `unexplained` is the decision of a
   reduction. A second adds the attributes that were kept.
3. `levels` is a soft sensor: the assay as a function of the tags, corrected by the newest assays. It is the better form
   once tags have arrived since the last assay. A second reduction chooses its tags and their dead times.
4. `rule_of_thumb` steadies both while the assays are few.
5. `findings` says which variables matter.

`calibration` learns how to blend the forms and how far off they are, and `issuing` makes a forecast of them.
"""
