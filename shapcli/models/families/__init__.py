"""One module per model library. Each says how to read its models: see `shapcli.models.family`."""
