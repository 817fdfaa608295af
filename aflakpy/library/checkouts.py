"""Gives a collection as a folder, whether it is one or a git repository, and commits to it."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aflakpy.disk.settings import Settings
from aflakpy.runtime.errors import AflakError

GIT_SECONDS = 120

_REMOTE = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")


def normalised(location: str) -> str:
    if _REMOTE.match(location):
        return location
    path = Path(location).expanduser().absolute()
    return str(path.resolve() if ".." in path.parts else path)


@contextmanager
def checked_out(location: str, seconds: int = GIT_SECONDS) -> Iterator[Path]:
    """Yield the collection's folder. `seconds` is how long cloning may take."""
    location = normalised(location)
    if not _needs_cloning(location):
        if not Path(location).is_dir():
            raise AflakError(f"The collection {location} is neither a folder nor a git address.")
        yield Path(location)
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clone = "clone", "--quiet", "--depth=1", "--config=core.symlinks=false", "--", location, "."
        _git(folder, *clone, seconds=seconds)
        if not _git(folder, "branch").strip() and (branch := _only_branch(folder, location)):
            _git(folder, "fetch", "--quiet", "--depth=1", "origin", branch)
            _git(folder, "symbolic-ref", "HEAD", branch)
            _git(folder, "reset", "--quiet", "--hard", "FETCH_HEAD")
        yield folder


def commit(folder: Path, location: str, path: Path, message: str) -> None:
    """Commit a file if the folder is a repository, and push it if the folder is our own clone."""
    if not (folder / ".git").exists():
        return
    _git(folder, "add", "--", str(path))
    _git(folder, *_identity(folder), "commit", "--quiet", "--message", message, "--", str(path))
    if _needs_cloning(normalised(location)):
        _git(folder, "push", "--quiet", "origin", "HEAD")


def _needs_cloning(location: str) -> bool:
    is_bare = (Path(location) / "HEAD").is_file() and (Path(location) / "objects").is_dir()
    return is_bare or bool(_REMOTE.match(location))


def _only_branch(clone: Path, location: str) -> str:
    """Return the branch to use where HEAD names one that was never pushed, unless there is none."""
    branches = _git(clone, "ls-remote", "--heads", "origin").split()[1::2]
    usual = [name for name in branches if name in ("refs/heads/main", "refs/heads/master")]
    if len(choices := usual or branches) > 1:
        names = ", ".join(name.removeprefix("refs/heads/") for name in choices)
        raise AflakError(
            f"The HEAD of {location} names no branch that exists. Set it to one of: {names}."
        )
    return next(iter(choices), "")


def _identity(folder: Path) -> list[str]:
    """Left to itself, git would make one up from the login and the host's name."""
    defaults = {"user.name": Settings.load().author or "aflakpy", "user.email": "unknown@invalid"}
    unset = [key for key in defaults if not _git(folder, "config", "--default=", key).strip()]
    return [word for key in unset for word in ("-c", f"{key}={defaults[key]}")]


def _git(folder: Path, *words: str, seconds: int = GIT_SECONDS) -> str:
    try:
        done = subprocess.run(
            ["git", *words],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except FileNotFoundError:
        raise AflakError("This collection is a git repository, but git is not installed.") from None
    except subprocess.TimeoutExpired:
        raise AflakError(f"git did not finish in {seconds} seconds.") from None
    if done.returncode:
        raise AflakError(f"git failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout
