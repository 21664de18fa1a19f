"""The timekeeper: does what the rules over time make due, and is put on a schedule for that."""
