"""A PROV-JSON document under construction, in the convention of voprov's W3C export."""

import hashlib
import json
from typing import Any

import msgspec

Json = dict[str, Any]

PREFIXES = {
    "voprov": "http://www.ivoa.net/documents/ProvenanceDM/index.html#",
    "aflakpy": "urn:aflakpy:",
}
RELATIONS = {
    "used": ("prov:activity", "prov:entity"),
    "wasGeneratedBy": ("prov:entity", "prov:activity"),
    "wasDerivedFrom": ("prov:generatedEntity", "prov:usedEntity"),
    "wasAssociatedWith": ("prov:activity", "prov:agent"),
    "wasAttributedTo": ("prov:entity", "prov:agent"),
    "wasInfluencedBy": ("prov:influencee", "prov:influencer"),
}
ELEMENTS = ("entity", "activity", "agent")


def name_for(kind: str, *parts: object) -> str:
    """Return an id that is the same wherever the same thing is described, so that records merge."""
    return f"aflakpy:{kind}-{hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]}"


def qualified(name: str) -> Json:
    return {"$": name, "type": "prov:QUALIFIED_NAME"}


class ProvDocument:
    def __init__(self) -> None:
        self.json: Json = {"prefix": dict(PREFIXES)}

    def add(self, element: str, id: str, type: str, **attributes: object) -> str:
        """Add an element.

        A keyword such as `voprov_name` stands for `voprov:name`. Empty values are left out.
        """
        if id not in (known := self.json.setdefault(element, {})):
            known[id] = {"prov:type": qualified(type), **_named(attributes)}
        return id

    def relate(self, relation: str, first: str, second: str, **attributes: object) -> None:
        subject, target = RELATIONS[relation]
        record = {subject: first, target: second, **_named(attributes)}
        digest = hashlib.sha256(msgspec.json.encode(record)).hexdigest()
        self.json.setdefault(relation, {})[f"_:{relation}-{digest[:16]}"] = record

    def describe(self, thing: str, description: str) -> None:
        self.relate(
            "wasInfluencedBy", thing, description, prov_type=qualified("voprov:DescriptionRelation")
        )

    def configure(self, activity: str, artefact: str, artefact_type: str) -> None:
        relation = qualified("voprov:ConfigurationRelation")
        self.relate(
            "wasInfluencedBy",
            activity,
            artefact,
            prov_type=relation,
            voprov_artefactType=artefact_type,
        )

    def agent(self, name: str, type: str, **attributes: object) -> str:
        id = name_for("agent", name, type, attributes)
        return self.add("agent", id, f"prov:{type}", voprov_name=name, **attributes)

    def credit(self, entity: str, name: str, role: str = "author", type: str = "Person") -> None:
        if name:
            self.relate("wasAttributedTo", entity, self.agent(name, type), prov_role=role)

    def merge(self, other: Json) -> None:
        for key in (*ELEMENTS, *RELATIONS):
            if key in other:
                self.json[key] = other[key] | self.json.get(key, {})


def _named(attributes: dict[str, object]) -> Json:
    return {key.replace("_", ":", 1): value for key, value in attributes.items() if value != ""}


def compact(record: Json) -> str:
    return json.dumps(record, separators=(",", ":"), check_circular=False)
