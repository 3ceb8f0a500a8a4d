"""What the menus start: each asks in a dialog, runs a job and reports the outcome."""
