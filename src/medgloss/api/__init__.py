"""The Python API, which `medgloss` exports."""
