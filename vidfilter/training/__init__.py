"""From labelled keyframes to an SVM."""
