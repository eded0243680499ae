"""One space's vectors in memory: exact while they are few, and approximate once they are many.

The approximate form scans a code of one bit a dimension for every vector (product quantisation), then scores the best
exactly. It has no clusters or graph, so a filter costs no recall, and adding and removing need no rebuilding.
"""

import math
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Halves = NDArray[np.float16]
Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]

EXACT_UP_TO = 50_000  # vectors, which take 4 ms and 77 MB
SHORTLIST = 1000  # are scored exactly. With 500, recall@10 falls below 0.95 at a million
CODED_TOGETHER, CODE_BITS = 4, 4  # dimensions, and the bits that stand for them


class VectorIndex:
    def __init__(self, dimensions: int) -> None:
        self._ids: Ids = np.empty(0, np.int64)
        self._present: Mask = np.empty(0, bool)
        self._index: Any = faiss.IndexFlatIP(dimensions)
        self._vectors: Halves | None = None  # once the index holds only codes

    def __len__(self) -> int:
        return int(np.count_nonzero(self._present))

    @property
    def is_sparse(self) -> bool:
        """Whether so many have been removed that it is worth making again."""
        return 2 * len(self) < len(self._ids)

    def add(self, ids: Ids, vectors: Halves) -> None:
        faiss.omp_set_num_threads(1)  # its idle threads would spin on the cores that the models need next
        self._ids = np.concatenate([self._ids, ids])
        self._present = np.concatenate([self._present, np.ones(len(ids), bool)])
        dimensions = vectors.shape[1]
        if self._vectors is None and len(self._ids) > EXACT_UP_TO:
            vectors = np.concatenate([self._index.reconstruct_n().astype(np.float16), vectors])
            parts = dimensions // math.gcd(dimensions, CODED_TOGETHER)
            self._index = faiss.IndexPQFastScan(dimensions, parts, CODE_BITS, faiss.METRIC_INNER_PRODUCT)
            self._index.train(vectors.astype(np.float32))
            self._vectors = np.empty((0, dimensions), np.float16)
        self._index.add(vectors.astype(np.float32))
        if self._vectors is not None:
            self._vectors.resize((len(self._ids), dimensions), refcheck=False)  # a copy would double the memory
            self._vectors[-len(vectors) :] = vectors

    def among(self, ids: Ids) -> Mask:
        return np.isin(self._ids, ids)

    def keep(self, wanted: Mask) -> None:
        self._present &= wanted

    def search(self, queries: Floats, limit: int, allowed: Mask | None = None) -> list[dict[int, float]]:
        """For each query, cosines by id, the nearest first."""
        mask = self._present if allowed is None else self._present & allowed
        count, bits = np.count_nonzero(mask), np.packbits(mask, bitorder="little")
        parameters = faiss.SearchParameters(sel=None if count == len(mask) else faiss.IDSelectorBitmap(bits))
        faiss.omp_set_num_threads(1)
        if self._vectors is None:
            return list(map(self._by_id, *self._index.search(queries, limit, params=parameters)))
        if count <= SHORTLIST:
            shortlists = [np.flatnonzero(mask)] * len(queries)
        else:
            found = self._index.search(queries, max(SHORTLIST, limit), params=parameters)[1]
            shortlists = [places[places >= 0] for places in found]
        results = []
        for query, places in zip(queries, shortlists, strict=True):
            cosines = np.einsum("nd,d->n", self._vectors[places].astype(np.float32), query)
            best = np.argsort(-cosines)[:limit]
            results.append(self._by_id(cosines[best], places[best]))
        return results

    def _by_id(self, cosines: Floats, places: Ids) -> dict[int, float]:
        return dict(zip(self._ids[places[places >= 0]].tolist(), cosines[places >= 0].tolist(), strict=True))
