"""Finding whole files in bytes that no format explains."""
