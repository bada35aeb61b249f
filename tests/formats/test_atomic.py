import os
import subprocess
import sys

from geodb.formats.write.atomic import replacing

WRITER = """
import pathlib, sys
from geodb.formats.write.atomic import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""


def write(path, text):
    with replacing(path) as draft:
        draft.write_text(text)


def test_a_killed_writers_draft_is_removed_and_a_live_one_is_not(tmp_path):
    def start(name):
        command = [sys.executable, "-c", WRITER, tmp_path / name]
        writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        writer.stdout.readline()
        return writer

    (tmp_path / ".geodb-settings").mkdir()
    with start("live.csv") as live, start("killed.csv") as killed:
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.glob(".geodb-*/*.csv"))) == 2
        write(tmp_path / "next.csv", "")
        assert [draft.name for draft in tmp_path.glob(".geodb-*/*.csv")] == ["live.csv"]
        live.communicate(b"\n")
    left = sorted(path.name for path in tmp_path.iterdir())
    assert left == [".geodb-settings", "live.csv", "next.csv"]


def test_another_accounts_file_stays_theirs(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    path = tmp_path / "a.xmp"
    write(path, "old")
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    monkeypatch.setattr(os, "chown", refuse)
    write(path, "new")
    assert (path.read_text(), path.stat().st_uid) == ("new", before.st_uid)
