"""One folder for each thing that a user does. Features do not import each other."""
