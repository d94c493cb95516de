"""Batching, precision, devices and the training loop. Runs without Polars, DuckDB or Prefect."""
