"""What a forecaster's out-of-sample errors teach: how to blend its forms, and how far off it is."""
