"""How a hook call is served: by a resident process, or by the same code in-process."""
