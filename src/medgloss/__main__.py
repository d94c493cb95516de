"""`python -m medgloss`."""

from medgloss.cli import main

main()
