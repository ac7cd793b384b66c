"""The folder of all sessions is synced unless it surely has not changed."""

import os

from agent_sidecar.sessions.data_dir import DataDir
from agent_sidecar.support import files


def test_a_sync_is_spared_only_while_the_folder_is_old_and_the_same(tmp_path, monkeypatch):
    data_dir, synced = DataDir(tmp_path), []
    monkeypatch.setattr(files, "sync", synced.append)

    def syncs_of_two_opens():
        synced.clear()
        data_dir.sync_names()
        data_dir.sync_names()
        return len(synced)

    data_dir.sessions.mkdir()
    os.utime(data_dir.sessions, (4e9, 4e9))  # not old, however slowly this test runs
    assert syncs_of_two_opens() == 2
    os.utime(data_dir.sessions, (1e9, 1e9))
    assert (syncs_of_two_opens(), syncs_of_two_opens()) == (1, 0)
    data_dir.folder("new").mkdir()
    assert syncs_of_two_opens() > 0
