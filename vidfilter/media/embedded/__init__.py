"""Finding the tracks, covers and whole files that a media file holds besides its own picture."""
