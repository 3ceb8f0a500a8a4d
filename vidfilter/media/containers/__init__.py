"""The readers that list a container's items. Each takes a Source and an Allowance."""
