"""Judging models by cross-validation."""
