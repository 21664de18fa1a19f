"""What the operator asked for, parsed and checked. Nothing here reaches a cluster."""
