"""Random stories of agents and a person in one folder, checked against a simple model."""
