"""Refuse to build half a package. The rest of the build is in pyproject.toml."""

from pathlib import Path

from setuptools import setup

for name in ("flows", "sql", "storage", "tasks"):
    if not (Path(__file__).parent / "src" / "medgloss" / name / "__init__.py").is_file():
        raise SystemExit(
            f"src/medgloss/{name} must be a symbolic link to {name}/, and is not. Clone again with "
            "`git clone -c core.symlinks=true`, or install a wheel."
        )

setup()
