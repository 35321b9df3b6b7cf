"""Documents, one module a format: segments go out, and their translations come back in."""
