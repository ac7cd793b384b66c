"""The parts of the LangGraph checkpointer."""
