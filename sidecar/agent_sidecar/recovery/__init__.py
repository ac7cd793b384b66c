"""Changes to several files as one step, and settling those that a kill cut short."""
