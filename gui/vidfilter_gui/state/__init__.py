"""Plain data, free of Qt."""
