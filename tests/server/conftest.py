"""A standard language client, from pytest-lsp."""

import pytest
from lsprotocol import converters
from pytest_lsp import ClientServerConfig, LanguageClient

from tests.harness import SERVE


@pytest.fixture(scope="session")
def start_client():
    def start(data_dir):
        return ClientServerConfig(
            server_command=[*SERVE, "--data-dir", str(data_dir)],
            client_factory=lambda: LanguageClient(converter_factory=converters.get_converter),
        ).start()

    return start
