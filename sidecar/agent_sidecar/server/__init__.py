"""The front door for hosts: JSON-RPC and LSP's lifecycle on stdio. Only it uses pygls."""
