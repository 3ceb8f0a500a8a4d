"""The one place where work leaves and rejoins the GUI thread."""
