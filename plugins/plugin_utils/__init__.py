"""Private to the collection: what its action, callback, filter and lookup plugins share."""
