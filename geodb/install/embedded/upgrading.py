"""Carrying a data folder to a later major release of PostgreSQL.

pg_upgrade copies the data, and the old folder is deleted only once the new one is served.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from geodb.errors import ServerError
from geodb.install.embedded import account
from geodb.install.embedded.cluster import SUPERUSER, Cluster

_EARLIER = "data-before-upgrade"


def ensure_current(cluster: Cluster, say: Callable[[str], None]) -> None:
    """Upgrade the data of a server that is not alive, if it has any and needs it."""
    earlier = cluster.folder / _EARLIER
    if earlier.exists() and not cluster.data.exists():  # Cut short between the two renames.
        earlier.rename(cluster.data)
    if not cluster.data.exists():
        return
    found, wanted = int((cluster.data / "PG_VERSION").read_text()), cluster.programs.major
    if found > wanted:
        message = (
            f"The data in {cluster.data} is of PostgreSQL {found}, but this geodb has {wanted}."
        )
        raise ServerError(message, "Install the newer geodb.")
    if found < wanted:
        old = Cluster(cluster.folder, cluster.programs.of_major(found))
        old.programs.install(say)
        say(f"Upgrading the database from PostgreSQL {found} to {wanted}")
        draft = _copy(old, cluster)
        forget_earlier(cluster)
        cluster.data.rename(earlier)
        draft.rename(cluster.data)


def forget_earlier(cluster: Cluster) -> None:
    shutil.rmtree(cluster.folder / _EARLIER, ignore_errors=True)


def _copy(old: Cluster, new: Cluster) -> Path:
    account.hand_over(old.data, account.INITDB_ID)
    old.data.chmod(0o700)
    old.run_alone(old.data)
    draft = new.draft(*([] if _has_checksums(old) else ["--no-data-checksums"]))
    try:
        _run_pg_upgrade(old, new, draft)
        # What ALTER SYSTEM has set.
        shutil.copyfile(old.data / "postgresql.auto.conf", draft / "postgresql.auto.conf")
    except BaseException:
        new.abort()
        with new.log_file.open("ab") as log:
            for reports in ("*.txt", "log/*.log"):
                log.writelines(map(Path.read_bytes, draft.glob(f"pg_upgrade_output.d/*/{reports}")))
        shutil.rmtree(draft, ignore_errors=True)
        raise
    for advice in ("delete_old_cluster.sh", "update_extensions.sql"):  # geodb does both itself.
        (draft / advice).unlink(missing_ok=True)
    return draft


def _has_checksums(cluster: Cluster) -> bool:
    programs = cluster.programs
    command = [programs.path("pg_controldata"), cluster.data]
    facts = subprocess.check_output(command, env=programs.environment() | {"LC_ALL": "C"})
    return not re.search(rb"checksum version: +0", facts)


def _run_pg_upgrade(old: Cluster, new: Cluster, draft: Path) -> None:
    """It hands paths to a shell and puts a socket in one, so it gets short and plain ones."""
    with ExitStack() as stack:
        links = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        links.chmod(0o755)
        inherited = [stack.enter_context(new.holding_lifeline())]
        for name, folder in (("old", old.data), ("new", draft)):
            inherited.append(opened := os.open(folder, os.O_RDONLY))
            stack.callback(os.close, opened)
            (links / name).symlink_to(account.working_folder(folder, f"fd/{opened}"))
        command = [
            "pg_upgrade",
            f"--old-bindir={old.programs.path('')}",
            f"--old-datadir={links}/old",
            f"--new-datadir={links}/new",
            f"--socketdir={links}/new",
            f"--username={SUPERUSER}",
        ]
        new.run(command, draft, user=account.INITDB_ID, pass_fds=inherited, input=b"")
