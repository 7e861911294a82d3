"""A throwaway PostgreSQL server that listens only on a socket in a private folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "hunter2secret"


def programs():
    """The folder of the server's programs, which Debian keeps off the path; or None."""
    found = [
        *filter(None, [shutil.which("initdb")]),
        *Path("/usr/lib/postgresql").glob("*/bin/initdb"),
    ]
    return Path(found[0]).resolve().parent if found else None


@contextmanager
def server():
    """Its URL, and a function that runs SQL on it."""
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as the superuser
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)

        def call(program, *words):
            done = subprocess.run(
                [programs() / program, *words],
                user=user,
                cwd=folder,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        call(
            "initdb",
            "-D",
            "data",
            "-U",
            "ann",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-N",
            "-E",
            "UTF8",
        )
        settings = f"-c listen_addresses= -c fsync=off -k {folder}"
        call("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", settings, "start")
        url = f"postgresql://ann:{PASSWORD}@/postgres?host={folder}"
        try:
            yield url, lambda sql: call("psql", url, "-XAtc", sql).strip()
        finally:
            call("pg_ctl", "-D", "data", "-m", "immediate", "stop")
