"""Every view and macro of the DuckDB file."""
