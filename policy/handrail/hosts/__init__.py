"""Adapters: the only code that knows the hosts' wire formats."""
