"""The anomaly models, and what they share."""
