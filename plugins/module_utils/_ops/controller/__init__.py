"""Install, examine and recover Kueue's controller."""
