"""The keyword index in PostgreSQL, ranked by BM25 as FTS5 ranks.

PostgreSQL's own ranking ignores how rare a word is, so the counts are kept here. Words are cut and stemmed in Python,
as FTS5 does it. Each carries its collection's id, so that one collection's search never meets another's passages.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import Stemmer
from sqlalchemy import Connection, Select, text

from rag_chat.core.text import unaccented, words
from rag_chat.storage import keywords
from rag_chat.storage.keywords import Entry

K1, B, MIN_IDF = 1.2, 0.75, 1e-6
MAX_STEM_CHARS = 100
PASSAGES, WORDS = "", " "  # in place of a stem: a collection's totals

# What some rows of the index add to the counts.
_COUNTS = f"""
    SELECT collection_id, stem, sum(count) FROM {{rows}}, LATERAL (
        SELECT split_part(lexeme, ':', 2), 1 FROM unnest(tsvector_to_array(stems)) AS lexeme
        UNION ALL VALUES ('{PASSAGES}', 1), ('{WORDS}', length)
    ) AS counted (stem, count) GROUP BY 1, 2"""
_GIVEN = """SELECT id, CAST(:collection AS integer) AS collection_id, length, CAST(stems AS tsvector) AS stems
    FROM unnest(CAST(:ids AS integer[]), CAST(:lengths AS integer[]), CAST(:stems AS text[]))
    AS given (id, length, stems)"""
_ADD = text(f"""
    WITH added AS (INSERT INTO keywords {_GIVEN} RETURNING *)
    INSERT INTO keyword_counts AS counts {_COUNTS.format(rows="added")}
    ON CONFLICT (collection_id, stem) DO UPDATE SET count = counts.count + excluded.count""")
_REMOVE = text(f"""
    WITH gone AS (DELETE FROM keywords WHERE passage_id = ANY(:ids) RETURNING *),
    less AS ({_COUNTS.format(rows="gone")})
    MERGE INTO keyword_counts AS counts USING less
    ON (counts.collection_id, counts.stem) = (less.collection_id, less.stem)
    WHEN MATCHED AND counts.count <= less.sum THEN DELETE
    WHEN MATCHED THEN UPDATE SET count = counts.count - less.sum""")
_MISSING = text(f"SELECT EXISTS ({_GIVEN} EXCEPT SELECT * FROM keywords WHERE passage_id = ANY(:ids))")
_COUNT = text("SELECT stem, count FROM keyword_counts WHERE collection_id = :collection AND stem = ANY(:stems)")
_IN_SCOPE = "passage_id IN (SELECT id FROM passages WHERE document_id = ANY(:scope))"
# Marking the query's stems and dropping the rest is several times as quick as unnesting a whole passage.
_SEARCH = f"""
    SELECT passage_id, (
        SELECT sum(
            (CAST(:idfs AS float8[]))[array_position(CAST(:lexemes AS text[]), lexeme)] * cardinality(positions)
            * {K1 + 1} / (cardinality(positions) + {K1 * (1 - B)}::float8 + {K1 * B}::float8 * length / :mean)
        ) FROM unnest(ts_filter(setweight(stems, 'A', CAST(:lexemes AS text[])), '{{a}}'))
    ) AS score FROM keywords WHERE stems @@ CAST(:query AS tsquery) AND %s
    ORDER BY score DESC, passage_id LIMIT :limit"""


def add(connection: Connection, collection_id: int, entries: Sequence[Entry]) -> None:
    if entries:
        connection.execute(_ADD, _given(collection_id, entries))


def remove(connection: Connection, passage_ids: Select[int]) -> None:
    connection.execute(_REMOVE, {"ids": connection.scalars(passage_ids).all()})


def search(
    connection: Connection, terms: list[str], collection_id: int, scope: Sequence[str] | None, limit: int
) -> dict[int, float]:
    stemmed = {term: _stemmed(term) for term in terms}
    wanted = [PASSAGES, WORDS, *(stem for phrase in stemmed.values() for stem in phrase)]
    counts: dict[str, int] = dict(connection.execute(_COUNT, {"collection": collection_id, "stems": wanted}).all())
    matches = {term: min((counts.get(stem, 0) for stem in stemmed[term]), default=0) for term in terms}
    if not (terms := list(filter(matches.get, terms))):
        return {}
    total, needs_all = counts[PASSAGES], False
    if total > keywords.MAX_MATCHES and size_of(connection, scope, total) > keywords.MAX_MATCHES:
        terms, needs_all = keywords.affordable(matches)

    idfs: dict[str, float] = defaultdict(float)
    for stem in (stem for term in terms for stem in stemmed[term]):
        idfs[f"{collection_id}:{stem}"] += max(math.log((total - counts[stem] + 0.5) / (counts[stem] + 0.5)), MIN_IDF)
    phrases = (" <-> ".join(f"'{collection_id}:{stem}'" for stem in stemmed[term]) for term in terms)
    values = {"lexemes": list(idfs), "idfs": list(idfs.values()), "mean": counts[WORDS] / total, "limit": limit}
    values |= {"query": (" & " if needs_all else " | ").join(phrases), "scope": list(scope or ())}
    return dict(connection.execute(text(_SEARCH % ("true" if scope is None else _IN_SCOPE)), values).all())


def stems(connection: Connection, collection_id: int, prefix: str) -> list[str]:
    starting = text("SELECT stem FROM keyword_counts WHERE collection_id = :collection AND starts_with(stem, :prefix)")
    return list(connection.scalars(starting, {"collection": collection_id, "prefix": prefix}))


def holds(connection: Connection, collection_id: int, passage_ids: Select[int], entries: Sequence[Entry]) -> bool:
    return not connection.scalar(_MISSING, _given(collection_id, entries))


def faults(connection: Connection, repair: bool) -> Iterator[str]:
    true, kept = (
        f"{_COUNTS.format(rows='keywords')} HAVING sum(count) > 0",
        "SELECT * FROM keyword_counts WHERE count > 0",
    )
    if connection.scalar(text(f"SELECT EXISTS (({true} EXCEPT {kept}) UNION ALL ({kept} EXCEPT {true}))")):
        if repair:
            connection.execute(text("LOCK keywords IN SHARE MODE"))
            connection.execute(text("DELETE FROM keyword_counts"))
            connection.execute(text(f"INSERT INTO keyword_counts {true}"))
        yield "The keyword index is damaged."


def size_of(connection: Connection, scope: Sequence[str] | None, whole: int) -> int:
    """In passages."""
    within = text("SELECT coalesce(sum(passages), 0) FROM documents WHERE id = ANY(:scope)")
    return whole if scope is None else int(connection.scalar(within, {"scope": list(scope)}))


def _stemmed(text: str) -> list[str]:
    """They hold only letters, marks and digits, so they need no escaping."""
    cut = [word[:MAX_STEM_CHARS] for word in words(unaccented(text))]
    found = Stemmer.Stemmer("porter", 0).stemWords(cut)  # one cannot be shared between threads
    return [stem if len(word) > 2 else word for word, stem in zip(cut, found, strict=True)]


def _given(collection_id: int, entries: Sequence[Entry]) -> dict[str, Any]:
    lengths, vectors = [], []
    for entry in entries:
        label, body = _stemmed(entry.label), _stemmed(entry.body)
        placed = [*enumerate(body, 1), *enumerate(label, len(body) + 2)]  # a gap, so that no phrase spans the two
        lengths.append(len(placed))
        vectors.append(" ".join(f"'{collection_id}:{stem}':{place}" for place, stem in placed))
    ids = [entry.passage_id for entry in entries]
    return {"collection": collection_id, "ids": ids, "lengths": lengths, "stems": vectors}
