"""What each queue used over a period, from Prometheus."""
