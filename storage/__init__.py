"""The workspace: Parquet tables, manifest, lock, DuckDB file and model registry."""
