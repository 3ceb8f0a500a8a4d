"""Files on disk: finding, hashing, writing and moving them."""
