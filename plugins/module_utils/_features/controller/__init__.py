"""Install, upgrade and recover Kueue's controller."""
