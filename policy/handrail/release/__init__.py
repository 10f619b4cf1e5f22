"""Builds releases from the source tree, and puts them in place."""
