"""From labelled keyframes to a model."""
