"""Batches, losses, the schedule, checkpoints, and writing a run."""
