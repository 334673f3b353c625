"""What is set aside or mended in the values before any model sees them."""
