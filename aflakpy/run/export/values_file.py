"""values.json, in which the numbers and texts of one folder's runs stand side by side."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from aflakpy.disk.atomic import Writer
from aflakpy.formats.records import lineage_if_any, sidecar_of
from aflakpy.provenance.document import ProvDocument, compact
from aflakpy.run.export.writers import json_entries, json_writer, with_sidecar

VALUES_FILE = "values.json"


class ValuesFile:
    """The file as it stands. An entry is replaced only by an output of the same name."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / VALUES_FILE
        try:
            self._entries = dict(json.loads(self.path.read_bytes()))
        except (OSError, ValueError, TypeError, RecursionError):
            self._entries = {}
        self._lineage = lineage_if_any(self.path) if self._entries else None

    @property
    def is_foreign(self) -> bool:
        """Whether it is there, but not as a run left it."""
        return self._lineage is None and self.path.exists()

    def holds(self, output: str) -> bool:
        return self._lineage is not None and output in self._entries

    def updated(
        self, outputs: Collection[str], values: Mapping[str, object], record: str
    ) -> dict[Path, Writer | None]:
        """Return the files with `values` in the place of `outputs`; None for one left empty."""
        if not values and not any(map(self.holds, outputs)):
            return {}
        kept = {k: v for k, v in self._entries.items() if k.partition(":")[0] not in outputs}
        if not kept and not values:
            return dict.fromkeys(filter(None, (self.path, sidecar_of(self.path))))
        if kept and self._lineage:
            merged = ProvDocument()
            merged.merge(json.loads(record or "{}"))
            merged.merge(self._lineage.only(kept))
            record = compact(merged.json)
        return dict(with_sidecar(self.path, json_writer(kept | json_entries(values)), record))
