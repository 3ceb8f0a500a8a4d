"""From pictures to the vectors that a library stores."""
