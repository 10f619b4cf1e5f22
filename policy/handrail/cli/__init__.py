"""The `handrail` command: one thin module for each subcommand."""
