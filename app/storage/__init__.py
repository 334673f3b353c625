"""Tables and queries: all the SQL, and the only place that knows SQLite from PostgreSQL."""
