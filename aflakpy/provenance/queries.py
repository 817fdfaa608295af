"""Follows the relations in a record, with networkx, which is imported on first use."""

from collections.abc import Container, Iterable

from aflakpy.provenance.document import ELEMENTS, PREFIXES, RELATIONS, Json


def behind(
    record: Json,
    starts: Iterable[str],
    relations: Iterable[str] = RELATIONS,
    unused: Container[tuple[str, str]] = (),
) -> list[str]:
    """Return the ids of `starts`, and of all the things and relations that they lead to.

    `unused` names the uses, by activity and role, that are not to be followed.
    """
    import networkx as nx

    links: nx.DiGraph[str] = nx.DiGraph()
    links.add_nodes_from(starts := list(starts))
    for relation in relations:
        subject, target = RELATIONS[relation]
        for id, link in record.get(relation, {}).items():
            if relation != "used" or (link[subject], link.get("prov:role")) not in unused:
                nx.add_path(links, (link[subject], id, link[target]))
    for key in (*ELEMENTS, *RELATIONS):
        for id, attributes in record.get(key, {}).items():
            names = (value.get("$") for value in attributes.values() if isinstance(value, dict))
            links.add_edges_from((id, name) for name in names if isinstance(name, str))
    return [id for layer in nx.bfs_layers(links, starts) for id in layer]


def part_of(record: Json, ids: Container[str]) -> Json:
    return {"prefix": dict(PREFIXES)} | {
        key: {id: entry for id, entry in record[key].items() if id in ids}
        for key in (*ELEMENTS, *RELATIONS)
        if key in record
    }
