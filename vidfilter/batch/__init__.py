"""Scanning whole folders into a library."""
