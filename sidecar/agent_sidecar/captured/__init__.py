"""Sessions that another program runs, and whose turns we checkpoint as they happen."""
