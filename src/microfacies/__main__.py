"""`python -m microfacies`."""

from microfacies.cli.commands import main

main()
