"""Fixtures for the test modules that define a `project`."""

import pytest


@pytest.fixture(params=["checkpoints", "edits"])
def play(request, project):
    """Plays a turn, recorded one way or the other."""
    if request.param == "edits":
        return project.edits
    return lambda turn, files: project.turn(turn, files, start=True)
