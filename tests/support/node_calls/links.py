"""Arguments that come from the calls of other nodes."""


def output(id, port="result", then=lambda value: value):
    return lambda calls: then(calls.results(id)[port])


def same_as(id, port):
    return lambda calls: calls.arguments(id)[port]
