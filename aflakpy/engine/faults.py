"""What can be known to be wrong with a graph without computing anything."""

from aflakpy.engine.plan import Address, Plan, Step
from aflakpy.engine.stamps import files_of
from aflakpy.graph.model import Graph
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError


def find_faults(graph: Graph, registry: Registry) -> list[str]:
    plan = Plan(graph, registry)
    return [
        f"{step.place}: {fault}"
        for step in plan.steps.values()
        for fault in (step.fault, *_link_faults(step, plan), *_file_faults(step, registry))
        if fault
    ]


def _link_faults(step: Step, plan: Plan) -> list[str]:
    faults = []
    for name, feed in step.feeds.items():
        if step.type and isinstance(feed, Address) and (source := plan.steps[feed.path]).type:
            given, wanted = source.type.outputs.get(feed.port), step.type.inputs[name]
            if given is None:
                faults.append(f'{source.place} has no output "{feed.port}".')
            elif not wanted.accepts(given):
                faults.append(
                    f'"{name}" takes {wanted.kind}, but {source.place} gives {given.kind}.'
                )
    return faults


def _file_faults(step: Step, registry: Registry) -> list[str]:
    faults = []
    for file in files_of(step):
        if file.sample is None:
            if not file.path.exists():
                faults.append(f"{file} does not exist.")
            continue
        try:
            registry.sample(file.sample)
        except AflakError as error:
            faults.append(str(error))
    return faults
