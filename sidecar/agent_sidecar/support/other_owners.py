"""Why erasing leaves a file that is someone else's, in words that the command knows again."""

AGENT = "it is another program's file"
HOST = "the sidecar did not write it"
USER = "it is your file, and the next checkpoint or rewind of its folder would store it again"
REASONS = (AGENT, HOST, USER)
