"""Turn images into superpixel graphs in DataLoader workers, and train a graph network on them.

pip install scikit-image "torch<2.16" torch_geometric
python examples/torch_geometric_graphs.py
"""

import torch
from skimage import data
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GraphConv, Sequential, global_mean_pool
from torch_geometric.utils import to_undirected

import bass_rs


def to_graph(image: torch.Tensor, n_segments: int = 75) -> Data:
    """Describe a (channels, height, width) tensor by its superpixels and which of them touch."""
    # The loader's workers fill the cores already, so each call keeps to one thread.
    labels = bass_rs.segment(image, n_segments, channel_axis=0, threads=1)
    graph = bass_rs.region_graph(labels, image, channel_axis=0, threads=1)
    position = torch.tensor(graph.centroids / labels.shape, dtype=torch.float32)
    color = torch.tensor(graph.means, dtype=torch.float32)
    edge_index, edge_attr = to_undirected(
        torch.tensor(graph.edges.T), torch.tensor(graph.border_lengths, dtype=torch.float32)
    )
    return Data(torch.cat([color, position], 1), edge_index, edge_attr, pos=position)


class Faces(torch.utils.data.Dataset[Data]):
    """A hundred small faces, and as many patches of background."""

    def __init__(self) -> None:
        self.images = torch.tensor(data.lfw_subset())[:, None]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Data:
        graph = to_graph(self.images[index])
        graph.y = torch.tensor([index < 100], dtype=torch.long)
        return graph


def main() -> None:
    torch.manual_seed(0)
    loader = DataLoader(Faces(), batch_size=20, shuffle=True, num_workers=2)
    model = Sequential(
        "x, edge_index, batch",
        [
            (GraphConv(3, 32, aggr="mean"), "x, edge_index -> x"),
            torch.nn.ReLU(),
            (global_mean_pool, "x, batch -> x"),
            torch.nn.Linear(32, 2),
        ],
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for epoch in range(5):
        total = 0.0
        for batch in loader:
            scores = model(batch.x, batch.edge_index, batch.batch)
            loss = torch.nn.functional.cross_entropy(scores, batch.y)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(loader):.3f}")
    print(f"last batch: {batch.num_graphs} graphs, {batch.num_nodes} nodes")


if __name__ == "__main__":
    main()
