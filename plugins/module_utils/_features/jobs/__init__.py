"""List, hold, release, reprioritise and delete many jobs at once."""
