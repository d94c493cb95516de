"""Prefect flows: the order of tasks, nothing else.

A flow holds the workspace's lock while it runs. Its steps are plain functions of the writer, so that flows
can share them.
"""

# Prefect's settings must be in place before any flow imports it.
import medgloss.tasks  # noqa: F401
