"""The only code that talks to AWS. No task depends on its answers."""
