"""Models: when to train them, training them, and keeping them."""
