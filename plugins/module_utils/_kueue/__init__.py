"""What Kueue is and does. Pure: nothing here reads a cluster, or knows of records or playbooks."""
