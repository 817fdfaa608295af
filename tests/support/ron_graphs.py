"""Files of the original aflak: real ones, and graphs spelt out in its RON."""

from tests.support.outside import shared


def old(name):
    return shared(f"data/aflak_files/{name}")


def ron_graph(nodes, edges=(), outputs=(), subs="", id="(None, {})"):
    def end(slot, key):
        return f"(t_idx: {id.format(slot[0])}, {key}: ({slot[1]}))"

    transforms = ", ".join(
        f"({id.format(n)}, (t: {kind}, input_defaults: [{stored}]))"
        for n, (kind, stored) in enumerate(nodes)
    )
    links = ", ".join(
        f"({end(source, 'output_i')}, {end(target, 'input_i')})" for source, target in edges
    )
    shown = ", ".join(f"(({n}), Some({end(slot, 'output_i')}))" for n, slot in enumerate(outputs))
    body = f"(transforms: [{transforms}], edges: [{links}], outputs: [{shown}])"
    return body if subs is None else f"(dst: (main: {body}, subs: [{subs}]))"


def function(name, *stored):
    return f'Function("{name}", 1, 0, 0)', ", ".join(f"Some({s})" if s else "None" for s in stored)
