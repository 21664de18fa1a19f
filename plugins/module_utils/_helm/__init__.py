"""The only code that runs Helm, and reads its releases."""
