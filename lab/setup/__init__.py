"""Downloads and builds what the lab runs, once per version, into a cache outside the checkout."""
