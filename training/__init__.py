"""Fitting what ships in `models/`. Nothing here is installed."""
