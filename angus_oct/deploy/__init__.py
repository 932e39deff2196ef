"""The MONAI Deploy app. Its modules need the `deploy` extra, so nothing is imported here."""
