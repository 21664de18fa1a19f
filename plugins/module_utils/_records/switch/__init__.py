"""The switch that lets new work in standing namespaces past Kueue's webhooks: its two stored forms."""
