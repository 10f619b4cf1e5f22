"""The built-in policies. Each module or package here is a plugin on the public API."""
