"""Going back: checkpoints, diffs, rewinds, and forks with files of their own."""
