"""Writing a data set again without the samples that are not allowed."""
