"""Answers questions from a record: what made a result, from what, and who had a part in it."""

import json
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cached_property

from aflakpy.engine.plan import Address
from aflakpy.provenance.document import ELEMENTS, RELATIONS, Json
from aflakpy.provenance.queries import behind, part_of
from aflakpy.runtime.errors import AflakError

_DEEPEST_SHOWN = 24


class Lineage:
    def __init__(self, record: Json) -> None:
        self.record = record
        try:
            self._things = {
                id: dict(thing) for key in ELEMENTS for id, thing in record.get(key, {}).items()
            }
            self._links: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
            for relation, (first, second) in RELATIONS.items():
                for link in record.get(relation, {}).values():
                    self._links[relation, link[first]].append(
                        (link[second], str(link.get("prov:role", "")))
                    )
            self._types = {id: thing["prov:type"]["$"] for id, thing in self._things.items()}
            is_whole = all(id in self._things for links in self._links.values() for id, _ in links)
            if not (is_whole and self.graph_text):
                raise ValueError
        except (AttributeError, LookupError, TypeError, ValueError):
            raise AflakError("Its record of provenance is damaged, or is not aflakpy's.") from None

    @cached_property
    def results(self) -> dict[str, str]:
        """The names of the outputs that the file holds, by entity. Earlier results are left out."""
        earlier = {
            id
            for (relation, _), links in self._links.items()
            for id, _ in links
            if relation == "wasDerivedFrom"
        }
        outputs = (
            id for id in self._things if self.get(id, "aflakpy:output") and id not in earlier
        )
        return {id: self.get(id, "aflakpy:output") for id in outputs}

    @property
    def is_summary(self) -> bool:
        """Whether the file is a batch's summary, whose runs have the full records."""
        return bool(self.get(self._export, "aflakpy:runs"))

    @property
    def software(self) -> str:
        """The hash of Python, the libraries and the core. Records of 0.1.0 have none."""
        return self.get(self._export, "aflakpy:softwareSha256")

    def only(self, outputs: Container[str]) -> Json:
        """Return the record of just these outputs."""
        kept = [id for id, name in self.results.items() if name in outputs]
        unused = {(self._maker(id), name) for id, name in self.results.items() if id not in kept}
        return part_of(self.record, set(behind(self.record, kept, unused=unused)))

    def by_run(self) -> list["Lineage"]:
        """Return one lineage for each run that wrote to the file, as several may to values.json."""
        runs = defaultdict(set)
        for id, name in self.results.items():
            runs[self._maker(id)].add(name)
        return [Lineage(self.only(names)) for names in runs.values()] if len(runs) > 1 else [self]

    @cached_property
    def graph_text(self) -> str:
        return self.get(self._influences(self._export, "voprov:ConfigFile")[0], "aflakpy:content")

    @property
    def inputs(self) -> dict[str, str]:
        """The SHA-256 of each file that this run read, by name."""
        files = (id for id in self._this_run if self.get(id, "aflakpy:sha256"))
        return {self.name(id): self.get(id, "aflakpy:sha256") for id in files}

    @property
    def inputs_in_memory(self) -> list[tuple[str, str]]:
        """What this run was given in memory, each with the parameter that held it, if any did."""
        given = (id for id in self._this_run if self.get(id, "aflakpy:inMemory"))
        return [(self.name(id), self.get(id, "aflakpy:parameter")) for id in given]

    @property
    def nodes(self) -> dict[str, tuple[str, str]]:
        """The version of each node that this run used, and the hash of its pack, by id."""
        used = (
            d for id in self._this_run for d in self._influences(id, "voprov:ActivityDescription")
        )
        return {
            self.name(d): (self.get(d, "voprov:version"), self.get(d, "aflakpy:sourceSha256"))
            for d in used
        }

    @property
    def libraries(self) -> dict[str, str]:
        agents = (id for id, _ in self._links["wasAssociatedWith", self._export])
        return {self.name(id): self.get(id, "aflakpy:version") for id in agents}

    @property
    def people(self) -> dict[str, list[str]]:
        """What each person or organisation is to be credited for."""
        credits: dict[str, dict[str, None]] = defaultdict(dict)
        for (relation, entity), links in list(self._links.items()):
            for agent, role in (
                links if relation == "wasAttributedTo" and entity in self._things else ()
            ):
                credits[self.name(agent)][f"{role} of {self.name(entity)}"] = None
        return {name: list(parts) for name, parts in credits.items()}

    def get(self, id: str, key: str) -> str:
        return str(self._things[id].get(key, ""))

    def name(self, id: str) -> str:
        return self.get(id, "voprov:name")

    def address(self, result: str) -> Address:
        try:
            *path, port = map(str, json.loads(self.get(result, "aflakpy:address")))
        except (ValueError, TypeError, RecursionError):
            raise AflakError("Its record does not say which node gave the result.") from None
        return Address(tuple(path), port)

    def terms(self, kind: str) -> set[str]:
        """Return all that a search of this kind may match, earlier results included."""
        if kind == "author":
            return set(self.people)
        type, keys = {
            "node": ("voprov:ActivityDescription", ("voprov:name",)),
            "macro": ("aflakpy:Macro", ("voprov:name", "aflakpy:uuid")),
            "input": ("", ("voprov:name", "aflakpy:sha256")),
            "instrument": ("", ("aflakpy:instrument", "aflakpy:telescope")),
        }[kind]
        things = (
            id
            for id in self._things
            if (self._types[id] == type if type else self.get(id, "aflakpy:input"))
        )
        return {self.get(id, key) for id in things for key in keys} - {""}

    def macros(self) -> list[tuple[str, ...]]:
        keys = "voprov:name", "voprov:version", "aflakpy:uuid", "aflakpy:revision"
        return [
            tuple(self.get(id, key) for key in keys)
            for id, type in self._types.items()
            if type == "aflakpy:Macro"
        ]

    def tree(self) -> Iterator[str]:
        """Yield the lineage as indented lines, from each result back to the raw data."""
        pending = [(0, "", result) for result in reversed(self.results)]
        shown = set()
        while pending:
            depth, role, entity = pending.pop()
            indent = "  " * min(depth, _DEEPEST_SHOWN) + (f"{role}: " if role else "")
            maker, port = next(iter(self._links["wasGeneratedBy", entity]), ("", ""))
            is_repeat = (maker or entity) in shown
            shown.add(maker or entity)
            yield indent + self._summary(entity, maker, port, in_full=not is_repeat)
            if not is_repeat:
                sources = self._links["used", maker] + self._links["wasDerivedFrom", entity]
                pending += [(depth + 1, role, source) for source, role in reversed(sources)]

    def _summary(self, entity: str, maker: str, port: str, *, in_full: bool) -> str:
        nodes = self._influences(maker, "voprov:ActivityDescription")
        if not nodes:
            facts = [
                self.get(entity, f"aflakpy:{key}")
                for key in ("telescope", "instrument", "object", "sha256", "fingerprint")
            ]
            when = self.get(maker, "prov:endTime")[:19] if maker else ""
            details = ", ".join(filter(None, (*facts, when, self.get(entity, "voprov:value"))))
            return f"{self.name(entity)} ({details})" if details else self.name(entity)
        text = self.name(maker) + (f", {port}" if port != "result" else "")
        if not in_full:
            return f"{text} (as above)"
        settings = (
            f"{self.name(p)}={self.get(p, 'voprov:value')[:80]}"
            for p in self._influences(maker, "voprov:Parameter")
        )
        warning = self.get(maker, "voprov:comment")
        node = f"[{self.name(nodes[0])} v{self.get(nodes[0], 'voprov:version')}]"
        return " ".join([text, node, *settings, *([f"Warning: {warning}"] if warning else [])])

    @cached_property
    def _export(self) -> str:
        """The last run that wrote to the file."""
        return self._maker(next(reversed(self.results), ""))

    def _maker(self, result: str) -> str:
        return self._links["wasGeneratedBy", result][0][0]

    @cached_property
    def _this_run(self) -> list[str]:
        ids = behind(self.record, [self._export], ("used", "wasGeneratedBy"))
        return [id for id in ids if id in self._things]

    def _influences(self, id: str, type: str) -> list[str]:
        return [
            other for other, _ in self._links["wasInfluencedBy", id] if self._types[other] == type
        ]
