"""The command line. A command imports Prefect and the models only once it knows that it has work for them."""

import atexit
import gc
import os
import sys

from medgloss.errors import MedglossError, safe_errors


def main() -> None:
    # Imports make a million lasting objects, which the collector would walk again and again, and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Prefect's log still reaches its server. On the console, a command reports for itself.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_SERVER_LOGGING_LEVEL", "CRITICAL")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    from medgloss.cli.app import app

    try:
        with safe_errors():
            app(prog_name="medgloss")
    except MedglossError as error:
        if os.environ.get("MEDGLOSS_DEBUG"):
            raise
        sys.exit(f"Error: {error}")
