"""Fits the model that tells a lasting statement from a passing one."""
