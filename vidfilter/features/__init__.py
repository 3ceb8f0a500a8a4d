"""Local descriptors and their encoders."""
