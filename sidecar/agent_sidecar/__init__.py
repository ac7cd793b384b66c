"""The sidecar process. Its interface is the command line and the wire; no module is public."""

__version__ = "0.1.0"
