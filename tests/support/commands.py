"""Runs the command line: in this process, or as a user with a home of their own."""

import os
import subprocess
import sys
from typing import NamedTuple

from click.testing import CliRunner

from aflakpy.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


def aflakpy(*words):
    with CliRunner().isolation() as (out, err, _):
        status = main(list(map(str, words)))
        sys.stdout.flush(), sys.stderr.flush()
        return Done(status, out.getvalue().decode(), err.getvalue().decode())


def as_user(home):
    home.mkdir(exist_ok=True)
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "GIT_"))}

    def run(*words):
        done = subprocess.run(
            [sys.executable, "-m", "aflakpy", *map(str, words)],
            cwd=home,
            env=environment | {"HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return Done(done.returncode, done.stdout, done.stderr)

    return run
