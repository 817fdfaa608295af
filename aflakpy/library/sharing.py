"""Shared collections of macros: a folder, or a git repository."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from aflakpy.formats.atomic import write_bytes
from aflakpy.formats.document import MACRO_SUFFIX
from aflakpy.graph.differences import differences
from aflakpy.graph.macros import map_files
from aflakpy.graph.model import Graph
from aflakpy.library import macro_library
from aflakpy.library.macro_library import ConflictError, Entry
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import InputFile
from aflakpy.user.settings import Settings

_REMOTE = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_GIT_SECONDS = 120


def normalised(location: str) -> str:
    return location if _REMOTE.match(location) else str(Path(location).expanduser().absolute())


def offered(locations: Iterable[str]) -> list[Entry]:
    """Return the macros of these collections. Their input files are looked for where we are."""
    found = []
    for location in locations:
        with _checked_out(location) as folder:
            for entry in _entries(folder, location):
                macro = map_files(entry.macro, lambda file: InputFile.parse(f"./{file.path.name}"))
                found.append(entry._replace(macro=macro))
    return found


def search(words: Iterable[str], among: Iterable[Entry]) -> list[Entry]:
    def text(macro: Graph) -> str:
        about = macro.about
        nodes = (
            getattr(n, "type", "")
            for g in (macro, *macro.macros.values())
            for n in g.nodes.values()
        )
        return " ".join(
            [about.name, about.description, about.author, about.uuid, *nodes]
        ).casefold()

    wanted = [word.casefold() for word in words]
    return [entry for entry in among if all(word in text(entry.macro) for word in wanted)]


def publish(macro: Graph, location: str, *, update: bool) -> str:
    """Put a macro in a folder or a repository, and say what was done.

    A repository gets a commit, which is pushed unless it is a checkout.
    """
    about = macro.about
    with _checked_out(location) as folder:
        old = macro_library.with_uuid(about.uuid, _entries(folder, location))
        if old and not differences(old.macro, macro):
            return f'"{about.name}" is in {location} already.'
        if old and not update:
            raise ConflictError(old, macro)
        path = old.path if old else folder / macro_library.file_name(macro)
        if not old and os.path.lexists(path):
            raise AflakError(f"{location} has another file called {path.name}.")
        write_bytes(path, macro_library.exported(macro))
        if (folder / ".git").exists():
            message = f"{'Update' if old else 'Add'} {about.name} {about.version}".strip()
            _git(folder, "add", "--", str(path))
            _git(
                folder,
                *_identity(folder),
                "commit",
                "--quiet",
                "--message",
                message,
                "--",
                str(path),
            )
            if _needs_cloning(location):
                _git(folder, "push", "--quiet", "origin", "HEAD")
    return f'Published "{about.name}" to {location}.'


def _entries(folder: Path, source: str) -> list[Entry]:
    files = (path for path in sorted(folder.rglob(f"*{MACRO_SUFFIX}")) if not path.is_symlink())
    return macro_library.read_entries(files, source)


def _needs_cloning(location: str) -> bool:
    is_bare = (Path(location) / "HEAD").is_file() and (Path(location) / "objects").is_dir()
    return is_bare or bool(_REMOTE.match(location))


@contextmanager
def _checked_out(location: str) -> Iterator[Path]:
    location = normalised(location)
    if not _needs_cloning(location):
        if not Path(location).is_dir():
            raise AflakError(f"The collection {location} is neither a folder nor a git address.")
        yield Path(location)
        return
    with tempfile.TemporaryDirectory() as folder:
        clone = "clone", "--quiet", "--depth=1", "--config=core.symlinks=false", "--", location, "."
        _git(Path(folder), *clone)
        if not _git(Path(folder), "branch").strip() and (
            branch := _only_branch(Path(folder), location)
        ):
            _git(Path(folder), "fetch", "--quiet", "--depth=1", "origin", branch)
            _git(Path(folder), "symbolic-ref", "HEAD", branch)
            _git(Path(folder), "reset", "--quiet", "--hard", "FETCH_HEAD")
        yield Path(folder)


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


def _git(folder: Path, *words: str) -> str:
    try:
        done = subprocess.run(
            ["git", *words],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_GIT_SECONDS,
            check=False,
        )
    except FileNotFoundError:
        raise AflakError("This collection is a git repository, but git is not installed.") from None
    except subprocess.TimeoutExpired:
        raise AflakError(f"git did not finish in {_GIT_SECONDS} seconds.") from None
    if done.returncode:
        raise AflakError(f"git failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout
