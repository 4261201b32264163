"""What `geo.nearest` does, in numpy."""

from pathlib import Path

import numpy as np
import partita
import pyarrow as pa  # type: ignore[import-untyped]
from numpy.typing import NDArray


@partita.partitioner
class nearest:
    def __init__(self, column: str, centroids: Path) -> None:
        self.centroids = np.loadtxt(centroids, delimiter=",", dtype=np.float32)
        self.lengths = (self.centroids**2).sum(axis=1)
        self.columns, self.partitions = {column: "list<float>"}, len(self.centroids)

    def __call__(self, batch: pa.RecordBatch, reducers: int) -> NDArray[np.intp]:
        vectors = batch[0].flatten().to_numpy().reshape(len(batch), -1)
        nearest: NDArray[np.intp] = (self.lengths - 2 * vectors @ self.centroids.T).argmin(axis=1)
        return nearest
