"""Work on a session's file as a whole: converting, checking and repairing it."""
