"""The toggle, and the namespaces that it governs."""
