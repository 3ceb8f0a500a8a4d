"""Running tasks in processes that may crash or hang."""
