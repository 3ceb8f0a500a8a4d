"""Opening a file into the items that it holds."""
