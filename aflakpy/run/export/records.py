"""The records of provenance for the files that one run is exported to."""

from collections.abc import Mapping
from functools import cache

from aflakpy.disk.settings import Settings
from aflakpy.formats.document import dumps
from aflakpy.graph.macros import map_values, without_folders
from aflakpy.network.addresses import without_secrets
from aflakpy.provenance.document import compact
from aflakpy.provenance.record import Input, Product, Run, build_record
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files
from aflakpy.user.file_hashes import describe_input


class Records:
    def __init__(self, run: Run) -> None:
        def listed(value: object) -> object:
            """A pattern would match other files on another day."""
            found = run.snapshot.plan.listings.get(value) if isinstance(value, Files) else None
            return found if found and found.patterns else value

        portable, names = without_folders(map_values(run.graph, listed))
        identities = run.snapshot.identities
        self._run, self._graph_text = run, dumps(portable, None).decode()
        self._author = Settings.load().author

        @cache
        def describe(file: InputFile) -> Input:
            own = without_secrets(file.location) if file.is_address else file.path.name
            return describe_input(file, names.get(file, own), identities.get(file, ()))

        self._describe = describe

    def of(self, file_name: str, products: Mapping[str, Product]) -> str:
        document = build_record(
            self._run,
            file_name,
            products,
            graph_text=self._graph_text,
            author=self._author,
            describe=self._describe,
        )
        return compact(document)
