"""What a forecaster's out-of-sample errors teach: how to blend its forms, when to fall back, and how far off it is."""
