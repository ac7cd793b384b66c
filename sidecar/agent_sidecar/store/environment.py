"""What a host has declared of a session's surroundings."""

import json

from agent_sidecar_protocol import Environment
from agent_sidecar_protocol.converter import converter
from agent_sidecar_protocol.framing import to_json

from .database import Database


def read(db: Database) -> Environment:
    stored = db.string("SELECT environment FROM session")
    return converter.structure(json.loads(stored or "{}"), Environment)


def write(db: Database, environment: Environment) -> None:
    db.run("UPDATE session SET environment = ?", to_json(converter.unstructure(environment)))
