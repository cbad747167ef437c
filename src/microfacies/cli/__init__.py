"""The `microfacies` command."""
