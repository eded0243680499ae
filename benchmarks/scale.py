"""Times a library of many passages: python benchmarks/scale.py HOME PASSAGES SEED_HOME...

HOME is grown to that size from the passages of real libraries. A made document has a topic, which is the mean of two
real vectors. Each of its passages adds to that the difference between another real vector and its nearest neighbour,
so the vectors have real clusters and real covariance. Its text is words of the same three passages. Queries are the
starts of real passages, through the real embedder. With RAG_CHAT_DATABASE, it is that library which is grown and timed.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import faiss
import numpy as np
import psutil
from sqlalchemy import select

from rag_chat import Library
from rag_chat.core.records import Chunk, Contents
from rag_chat.models.catalog import EMBEDDER
from rag_chat.storage import schema
from rag_chat.storage.documents import Origin, save_document
from rag_chat.storage.opening import open_database
from rag_chat.storage.search import SearchIndex
from rag_chat.storage.spaces import SpaceStore, unpack
from rag_chat.storage.sqlite.database import SqliteDatabase

PER_DOCUMENT = 100
QUERIES = 100


def seeds(homes):
    statement = select(schema.passages.c.text, schema.vectors.c.vector).join_from(schema.passages, schema.vectors)
    rows = []
    for home in homes:
        with SqliteDatabase(Path(home)).read() as connection:
            rows += connection.execute(statement.join(schema.spaces).where(schema.spaces.c.role == "active")).all()
    return [text.split() for text, _ in rows], unpack([blob for _, blob in rows])


def grow(home, size, texts, real):
    with Library(home) as library:
        collection_id, start = library.collection().id, len(library.collection().documents())
    database, random = open_database(home, library.settings.database_url), np.random.default_rng(start)
    spaces, flat = SpaceStore(database), faiss.IndexFlatIP(real.shape[1])
    flat.add(real)
    residuals = real - real[flat.search(real, 2)[1][:, 1]] if start * PER_DOCUMENT < size else real
    for number in range(start, size // PER_DOCUMENT):
        first, second, *own = random.integers(len(real), size=PER_DOCUMENT + 2)
        made = (real[first] + real[second]) / 2 + residuals[own] * random.uniform(0.5, 1.2, (PER_DOCUMENT, 1))
        made /= np.linalg.norm(made, axis=1, keepdims=True)
        chunks = [Chunk(" ".join([*texts[first][:15], *texts[second][:15], *texts[other][:70]])) for other in own]
        with database.write() as connection:
            origin = Origin(f"made-{number}.txt", content_hash=f"{number:064}")
            made_id = save_document(connection, collection_id, None, origin, Contents(chunks))
            ids = connection.scalars(select(schema.passages.c.id).filter_by(document_id=made_id)).all()
        spaces.fill(spaces.all(collection_id)[0], dict(zip(sorted(ids), made, strict=True)))


def timed(action):
    start = time.perf_counter()
    return action(), round(1000 * (time.perf_counter() - start), 1)


def median_ms(action, items):
    results, times = zip(*(timed(lambda item=item: action(item)) for item in items), strict=True)
    return results, round(statistics.median(times), 1)


def measure(home, questions):
    """In a process of its own, so that its memory is the search's alone."""
    library, opening = timed(lambda: Library(home))
    collection = library.collection()
    documents, listing = timed(collection.documents)
    report = {"passages": sum(d.passages for d in documents), "open_ms": opening, "list_ms": listing}
    queries = library.models.embed(EMBEDDER.name, questions)[:, None]
    database, before = open_database(home, library.settings.database_url), psutil.Process().memory_info().rss
    index, space = SearchIndex(database, collection.id), SpaceStore(database).all(collection.id)[0].id
    report["load_ms"] = timed(lambda: index.by_vectors(space, queries[0], None, 10))[1]
    scopes = {"all": None, "one_file": [documents[7].id], "half": [d.id for d in documents[::2]]}
    found = {}
    for name, scope in scopes.items():
        report[f"vector_ms {name} 200"] = median_ms(
            lambda q, s=scope: index.by_vectors(space, q, s, 200), queries[:30]
        )[1]
        found[name], report[f"vector_ms {name}"] = median_ms(
            lambda q, s=scope: index.by_vectors(space, q, s, 10), queries
        )
        report[f"keyword_ms {name}"] = median_ms(lambda q, s=scope: index.by_keywords(q, s, 200), questions[:30])[1]
    report["search_mb"] = round((psutil.Process().memory_info().rss - before) / 1e6)
    index = None

    collection.search(questions[-1])
    report["whole_search_ms"] = median_ms(collection.search, questions[:20])[1]
    report["add_ms"] = timed(lambda: collection.finish([collection.upload("new.txt", b"Otters hold hands.")]))[1]
    report["remove_ms"] = timed(lambda: collection.remove("new.txt", wait=False))[1]
    report["search_after_ms"] = timed(lambda: collection.search(questions[0]))[1]
    report["wiped_after_ms"] = timed(lambda: collection.dismiss([]))[1]
    library.close()

    with database.read() as connection:
        columns = schema.passages.c.id, schema.passages.c.document_id, schema.vectors.c.vector
        ids, owners, blobs = zip(*connection.execute(select(*columns).join(schema.vectors)), strict=True)
    flat, ids = faiss.IndexFlatIP(queries.shape[2]), np.array(ids)
    flat.add(unpack(blobs))
    faiss.omp_set_num_threads(psutil.cpu_count())
    report["flat_ms"] = median_ms(lambda query: flat.search(query, 10), queries[:20])[1]
    for name, scope in scopes.items():
        allowed = set(scope or owners)
        bits = np.packbits([owner in allowed for owner in owners], bitorder="little")
        exact = flat.search(queries[:, 0], 10, params=faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits)))[1]
        hits = [len(ours.keys() & set(ids[best])) for (ours,), best in zip(found[name], exact, strict=True)]
        report[f"recall@10 {name}"] = statistics.mean(hits) / 10
    print(json.dumps(report))


if __name__ == "__main__":
    if sys.argv[2:]:
        texts, real = seeds(sys.argv[3:])
        grow(Path(sys.argv[1]), int(sys.argv[2]), texts, real)
        asked = [" ".join(texts[at][:12]) for at in np.random.default_rng(0).integers(len(texts), size=QUERIES)]
        subprocess.run([sys.executable, __file__, sys.argv[1]], input=json.dumps(asked), text=True, check=True)
    else:
        measure(Path(sys.argv[1]), json.load(sys.stdin))
