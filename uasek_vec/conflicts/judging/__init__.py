"""Whether two texts contradict or repeat each other. Knows nothing of stores."""
