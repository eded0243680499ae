"""Vector search in pgvector: exact among few vectors, and through a space's own HNSW graph among many."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, text

from rag_chat.storage.database import Database
from rag_chat.storage.postgres.keywords import size_of

EXACT_UP_TO = 150_000  # vectors, which take 40 ms, or 200 behind a filter.
# On 200,000 vectors, recall@10 is 0.96 with these, and 0.68 with pgvector's default graph and 200 candidates.
GRAPH, CANDIDATES = "m = 32, ef_construction = 200", 1000
MAX_VISITS = 100_000  # while it looks for more that pass a filter

_IS_BUILT = text("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(:name)")
_ORPHANS = text("""
    SELECT indexname FROM pg_indexes WHERE schemaname = current_schema() AND indexname ~ '^hnsw_[0-9]+$'
    AND indexname NOT IN (SELECT 'hnsw_' || id FROM spaces)""")


class PgvectorSearch:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, space_id: int) -> None:
        """The server has the index."""

    def nearest(
        self, space_id: int, queries: NDArray[np.float32], document_ids: Sequence[str] | None, limit: int
    ) -> list[dict[int, float]]:
        within = f"space_id = {space_id:d}"
        if document_ids is not None:
            within += " AND passage_id IN (SELECT id FROM passages WHERE document_id = ANY(:scope))"
        with self._database.read() as connection:
            vector = "vector"
            is_built = connection.scalar(_IS_BUILT, {"name": f"hnsw_{space_id}"})
            if is_built and size_of(connection, document_ids, EXACT_UP_TO + 1) > EXACT_UP_TO:
                vector = _as_indexed(queries.shape[1])
                connection.exec_driver_sql(
                    f"SET LOCAL hnsw.ef_search = {CANDIDATES};"
                    f"SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.max_scan_tuples = {MAX_VISITS};"
                    "SET LOCAL enable_sort = off"  # the planner takes the graph to be slower than it is
                )
            statement = text(
                f"SELECT passage_id, {vector} <#> CAST(:query AS halfvec) AS distance FROM vectors "
                f"WHERE {within} ORDER BY distance LIMIT :limit"
            )
            values = {"scope": list(document_ids or ()), "limit": limit}
            found = [connection.execute(statement, values | {"query": str(query.tolist())}).all() for query in queries]
        return [{id_: -distance for id_, distance in sorted(rows, key=lambda row: row[1])} for rows in found]


def build_index(connection: Connection, space_id: int) -> None:
    """Once the space is large. Searches and writes go on meanwhile."""
    name, mine = f"hnsw_{space_id:d}", f"space_id = {space_id:d}"
    if connection.scalar(_IS_BUILT, {"name": name}):
        return
    past_the_limit = f"SELECT passage_id FROM vectors WHERE {mine} OFFSET {EXACT_UP_TO} LIMIT 1"
    if connection.scalar(text(past_the_limit)) is None:
        return
    dimensions = connection.scalar(text(f"SELECT vector_dims(vector) FROM vectors WHERE {mine} LIMIT 1"))
    for unusable in [name, *connection.scalars(_ORPHANS).all()]:  # a build that was cut short leaves one
        connection.execute(text(f"DROP INDEX CONCURRENTLY IF EXISTS {unusable}"))
    graph = f"hnsw (({_as_indexed(dimensions)}) halfvec_ip_ops) WITH ({GRAPH})"
    connection.execute(text(f"CREATE INDEX CONCURRENTLY {name} ON vectors USING {graph} WHERE {mine}"))


def _as_indexed(dimensions: int) -> str:
    return f"CAST(vector AS halfvec({dimensions:d}))"
