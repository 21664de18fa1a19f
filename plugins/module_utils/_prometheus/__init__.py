"""The only code that talks to Prometheus. It needs only Python's own library, so a Pod can run it too."""
