"""Other tools' sessions on their way in, one small module a format, and ours on their way out."""
