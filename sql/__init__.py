"""Every view and macro of the DuckDB file."""

# In the order in which they are run.
SCRIPTS = ("views.sql", "concepts.sql", "analysis.sql", "history.sql")
