"""The hooks by which agents tell us of their turns: installing them, and running them."""
