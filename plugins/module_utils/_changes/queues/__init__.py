"""The objects that the owner's declaration turns into, beside those that exist."""
