"""`python -m radiofix`."""

from radiofix.cli.main import main

main()
