"""From a file to its keyframes."""
