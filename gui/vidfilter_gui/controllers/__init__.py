"""State that the widgets share and change, with signals that announce each change."""
