"""Stdio, lifecycle, ordering and thin handlers. The only package that speaks JSON-RPC."""
