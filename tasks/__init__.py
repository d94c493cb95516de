"""Prefect tasks: open the workspace, call the library, commit."""
