"""The match conditions that let a switched-off deployment's work past Kueue's webhooks."""
