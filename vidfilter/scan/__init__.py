"""Scanning: find files, plan what each needs, read it and record the result."""
