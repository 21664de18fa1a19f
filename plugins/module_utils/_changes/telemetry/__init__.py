"""What lets Datadog and Prometheus scrape the controller."""
