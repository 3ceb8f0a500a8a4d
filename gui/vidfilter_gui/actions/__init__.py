"""What the reviewer can do, and the one table that gives each thing its menu and its keys."""
