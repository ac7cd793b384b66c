"""The sidecar process. Its interface is the command line and the wire; no module is public."""
