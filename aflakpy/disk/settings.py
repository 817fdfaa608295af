"""What the user has configured, and where aflakpy keeps things."""

import json
from pathlib import Path

import msgspec
import platformdirs

from aflakpy.disk.atomic import write_bytes
from aflakpy.runtime.errors import AflakError


def config_folder() -> Path:
    return platformdirs.user_config_path("aflakpy", appauthor=False)


def data_folder() -> Path:
    return platformdirs.user_data_path("aflakpy", appauthor=False)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("aflakpy", appauthor=False)


class Settings(msgspec.Struct):
    author: str = ""  # named in results and new macros; never guessed from the login
    memory: str = ""  # the budget; by default half of the RAM
    cache: str = ""  # the most disk that slow results may take
    downloads: str = ""  # and that downloaded inputs may
    collections: list[str] = []  # of shared macros: folders and git repositories

    @classmethod
    def load(cls) -> "Settings":
        file = config_folder() / "settings.json"
        try:
            return msgspec.convert(json.loads(file.read_bytes()), cls)
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (ValueError, msgspec.ValidationError) as error:
            raise AflakError(f"{file} is damaged ({error}). Mend or delete it.") from None

    def save(self) -> None:
        config_folder().mkdir(parents=True, exist_ok=True)
        text = json.dumps(msgspec.to_builtins(self), indent=2) + "\n"
        write_bytes(config_folder() / "settings.json", text.encode())
