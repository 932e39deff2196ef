"""Inferers, and what makes them fast."""
