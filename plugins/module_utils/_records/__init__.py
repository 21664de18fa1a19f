"""What the collection stores: names, records, the toggle, the switch, marks and the backup."""
