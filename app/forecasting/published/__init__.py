"""The published methods that serve as baselines. Each chooses lagged values and fits one exact LS-SVM on them."""
