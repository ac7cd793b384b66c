"""One module a topic. Its `run(folder)` yields figures."""
