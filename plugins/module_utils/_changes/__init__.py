"""The writes that features share."""
