"""Reading an array a second time, so that Dask need not hold all of it between two passes.

`dask.graph_manipulation.bind` is meant for this, but it does not rename the references inside
`Task` objects, so its copy still uses the original's chunks.
"""

from typing import Any

import dask.array as da
from dask.core import flatten, get_dependencies, istask, subs, toposort
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import GraphNode, Task, TaskRef


def after(array: Any, event: Any) -> Any:
    """Return `array` as new tasks, which start only when the `Delayed` event is done."""

    def renamed(key: Any) -> Any:
        return (renamed(key[0]), *key[1:]) if isinstance(key, tuple) else f"{key}-{token}"

    def waiting(key: Any, node: Any) -> Task:
        return Task(renamed(key), _second, TaskRef(event.key), node)

    token = event.key.rpartition("-")[2]
    graph = dict(array.dask)
    tasks: dict[Any, Any] = {}
    shared: set[Any] = set()
    # Chunks that already lie on a cluster are referred to, but are not in the graph.
    inside = {key: (get_dependencies(graph, key) & graph.keys()) - {key} for key in graph}
    for key in toposort(graph, inside):
        node, needs = graph[key], inside[key]
        # Special tasks, such as the barrier of a shuffle, cannot run under another name.
        special = isinstance(node, Task) and type(node) is not Task
        if special or shared & needs:
            shared.add(key)
            tasks[renamed(key)] = waiting(key, TaskRef(key))
        elif needs:
            tasks[renamed(key)] = _substituted(node, renamed(key), {k: renamed(k) for k in needs})
        elif isinstance(node, Task):
            tasks[renamed(key)] = waiting(key, node)
        elif isinstance(node, tuple) and istask(node):
            tasks[renamed(key)] = (_second, event.key, node)
        else:
            tasks[renamed(key)] = waiting(key, TaskRef(key))
    name = renamed(array.name)
    for key in flatten(array.__dask_keys__()):
        if key not in graph:
            tasks[renamed(key)] = waiting(key, TaskRef(key))
    layers = HighLevelGraph.from_collections(name, tasks, [array, event])
    return da.Array(layers, name, array.chunks, meta=da.utils.meta_from_array(array))


def _substituted(node: Any, key: Any, names: dict[Any, Any]) -> Any:
    """Many of Dask's own functions still write their tasks as tuples."""
    if isinstance(node, GraphNode):
        return node.substitute(names, key=key)
    for old, new in names.items():
        node = subs(node, old, new)
    return node


def _second(first: Any, second: Any) -> Any:
    return second
