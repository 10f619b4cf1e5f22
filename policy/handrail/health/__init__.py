"""Looks at an installation from the outside: doctor, inventory, audit and verify."""
