"""The signs that a file was not read in full."""
