"""Small graphs to edit, and what they give."""

from aflakpy.engine.engine import output_address
from aflakpy.formats.document import read_graph
from tests.support.toys import Builder


def number(value):
    return Builder().value("x", value).output("y", "x").graph


def on_disk(path):
    return read_graph(path).nodes["x"].value


def chain():
    built = Builder().value("x", 3).node("twice", "scale", x="@x").node("plus", "add", a="@twice")
    return built.output("y", "plus").node("loose", "invert").node("words", "shout").graph


def result(hands, output="y"):
    return hands.settle().session.live.results[output_address(output)]
