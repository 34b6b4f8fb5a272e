"""Reading an array a second time, so that Dask need not hold all of it between two passes.

`dask.graph_manipulation.bind` is meant for this, but leaves the references inside `Task` objects
as they are, so that the copy goes on using the original's chunks.
"""

from typing import Any

import dask.array as da
from dask._task_spec import Alias, convert_legacy_graph
from dask.core import flatten, toposort
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef


def after(array: Any, event: Any) -> Any:
    """Return `array` as new tasks, which start only when the `Delayed` event is done."""

    def renamed(key: Any) -> Any:
        return (renamed(key[0]), *key[1:]) if isinstance(key, tuple) else f"{key}-{token}"

    token = event.key.rpartition("-")[2]
    graph = convert_legacy_graph(dict(array.dask))
    tasks: dict[Any, Any] = {}
    shared: set[Any] = set()
    # Chunks that already lie on a cluster are referred to, but are not in the graph.
    inside = {key: {k for k in node.dependencies if k in graph} for key, node in graph.items()}
    for key in toposort(graph, inside):
        node, needs = graph[key], inside[key]
        # Special tasks, such as the barrier of a shuffle, cannot run under another name.
        if type(node) not in (Task, Alias, DataNode) or shared & needs:
            shared.add(key)
            node = TaskRef(key)
        elif isinstance(node, DataNode):
            node = TaskRef(key)
        elif needs:
            tasks[renamed(key)] = node.substitute({k: renamed(k) for k in needs}, key=renamed(key))
            continue
        tasks[renamed(key)] = Task(renamed(key), _second, TaskRef(event.key), node)
    name = renamed(array.name)
    for key in flatten(array.__dask_keys__()):
        if key not in graph:
            tasks[renamed(key)] = Task(renamed(key), _second, TaskRef(event.key), TaskRef(key))
    layers = HighLevelGraph.from_collections(name, tasks, [array, event])
    return da.Array(layers, name, array.chunks, meta=array._meta)


def _second(first: Any, second: Any) -> Any:
    return second
