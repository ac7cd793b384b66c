"""One real sidecar for each module of adapter tests."""

import asyncio

import pytest

from agent_sidecar_protocol.client import AsyncSidecar


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    sidecar = AsyncSidecar(data_dir=tmp_path_factory.mktemp("adapters") / "data")
    yield sidecar
    asyncio.run(sidecar.close())
