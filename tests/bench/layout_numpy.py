"""The centroid job in numpy and pyarrow: layout_numpy.py nearest INPUT OUTPUT."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq  # type: ignore[import-untyped]
from peer import main, part_file


@dataclass
class Numpy:
    source: Path
    output: Path

    def nearest(self) -> None:
        centroids = np.loadtxt(self.source.with_name("centroids.csv"), delimiter=",", dtype=np.float32)
        table = pq.read_table(self.source)
        vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
        # A vector's own length is the same for each centroid, so one product of matrices decides.
        nearest = ((centroids**2).sum(axis=1) - 2 * vectors @ centroids.T).argmin(axis=1)

        def write(number: int) -> None:
            rows, path = table.take(np.flatnonzero(nearest == number)), part_file(self.output, number)
            pq.write_table(
                rows, f"{path}.parquet", compression="zstd", compression_level=1, use_dictionary=False
            )

        with ThreadPoolExecutor() as threads:
            list(threads.map(write, range(len(centroids))))


if __name__ == "__main__":
    main(Numpy)
