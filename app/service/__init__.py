"""The use cases: declare a stream, record assays, train, issue forecasts, and report on them."""
