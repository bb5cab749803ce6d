"""`python -m hidratador` is the command."""

from hidratador.cli import main

main()
