"""What the command line and the window do to a library."""
