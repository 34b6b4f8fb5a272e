"""How `group` turns superpixels into larger regions, in memory or block by block."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bass_rs._blocks import Blocks
from bass_rs._hierarchy import Hierarchy, Method, hierarchy
from bass_rs._inputs import scalars
from bass_rs._inputs.images import Labels

if TYPE_CHECKING:
    from bass_rs._tiled.tile import Plan


@dataclass(frozen=True)
class Grouper:
    """The tree's options, and then those of its cut, of which one at most is given."""

    method: Method
    connected: bool
    min_area: int | None
    regions: int | None
    scale: float | None
    threshold: float | None

    def whole(self, pixels: Any, leaves: Labels, **options: Any) -> Labels:
        options |= {"method": self.method, "connected": self.connected, "min_area": self.min_area}
        labels: Labels = self._cut(hierarchy(pixels, leaves, **options))
        return labels

    def by_blocks(self, blocks: Blocks, plan: "Plan") -> Any:
        """Return a Dask array."""
        from bass_rs import _lazy_trees

        by_rank = self.method == "pagerank"
        fields = _lazy_trees.merge(
            blocks, plan.spacing, plan.weights, None, self.min_area, by_rank, self.connected
        )
        start_label = scalars.start_label(plan.start_label, len(fields["ids"]))
        return self._cut(Hierarchy(start_label=start_label, **fields))

    def _cut(self, tree: Hierarchy) -> Any:
        if self.regions is None and self.scale is None:
            return tree.select(self.threshold)
        if (self.regions or 0) > tree.n_leaves:
            raise ValueError(f"--regions must be at most the number of leaves, {tree.n_leaves}")
        return tree.cut(self.regions, scale=self.scale)
