"""The tables. A change here needs a migration in migrations/versions."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from rag_chat.storage.postgres.halfvec import Halfvec

REVISION = "0005"
INSTALLATION = ""  # the owner of preferences that describe one database, and are not copied to another

metadata = MetaData()


def _child_of(table: str, name: str, *, key: bool = False) -> Column[int]:
    return Column(name, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, primary_key=key)


collections = Table(
    "collections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("removals", Integer, nullable=False, default=0),  # tells other processes that their indexes hold too much
    UniqueConstraint("owner", "name"),
    sqlite_autoincrement=True,
)

shares = Table(
    "shares",
    metadata,
    _child_of("collections", "collection_id", key=True),
    Column("person", Text, primary_key=True, index=True),
    Column("role", Text, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("id", Text, primary_key=True),
    _child_of("collections", "collection_id"),
    Column("name", Text, nullable=False),
    Column("path", Text),
    Column("stamp", Text),  # the file's device, size and time when it was last seen
    Column("version", Integer, nullable=False),
    Column("content_hash", Text, nullable=False, index=True),
    Column("size", BigInteger, nullable=False),
    Column("title", Text, nullable=False),
    Column("pages", Integer),
    Column("passages", Integer, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("added", Float, nullable=False),
    Column("added_by", Text, nullable=False, server_default="local"),
    Column("last_passage", Integer, nullable=False, server_default="0"),  # its highest id, to find what is unembedded
    UniqueConstraint("collection_id", "path"),
    Index("ix_documents_name", "collection_id", "name"),
    Index("ix_documents_last_passage", "collection_id", "last_passage", "added_by"),
)

passages = Table(
    "passages",
    metadata,
    Column("id", Integer, primary_key=True),
    _child_of("collections", "collection_id"),
    _child_of("documents", "document_id"),
    Column("position", Integer, nullable=False),
    Column("fingerprint", Text, nullable=False, index=True),  # of the text that is embedded
    Column("page", Integer),
    Column("location", Text, nullable=False),
    Column("headings", JSON, nullable=False),
    Column("text", Text, nullable=False),
    Column("boxes", LargeBinary, nullable=False),
    Index("ix_passages_position", "document_id", "position"),
    Index("ix_passages_collection", "collection_id", "id"),
    sqlite_autoincrement=True,  # ids only ever rise, so "everything after this id" finds what is new
)

spaces = Table(
    "spaces",
    metadata,
    Column("id", Integer, primary_key=True),
    _child_of("collections", "collection_id"),
    Column("embedder", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("filled_to", Integer, nullable=False, default=0),  # all passages up to this id have vectors. Later ones may
    UniqueConstraint("collection_id", "embedder"),
    sqlite_autoincrement=True,
)

vectors = Table(
    "vectors",
    metadata,
    _child_of("spaces", "space_id", key=True),
    _child_of("passages", "passage_id", key=True),
    Column("vector", LargeBinary().with_variant(Halfvec(), "postgresql"), nullable=False),
    Index("ix_vectors_passage", "passage_id"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    _child_of("collections", "collection_id"),
    Column("name", Text, nullable=False),
    Column("path", Text),
    Column("stamp", Text),
    Column("content_hash", Text, index=True),  # set while the job holds on to an original
    Column("size", BigInteger, nullable=False, default=0),
    Column("password", Text),  # only until the file has been read
    Column("document_id", Text),  # the one that it replaces, and in the end the one that it became
    Column("state", Text, nullable=False, index=True),
    Column("progress", Float, nullable=False, default=0.0),
    Column("error", Text, nullable=False, default=""),
    Column("owner", Text, nullable=False, server_default="local"),
    Index("ix_jobs_owner", "state", "owner", "id"),
    Index("ix_jobs_path", "collection_id", "path"),
    sqlite_autoincrement=True,
)

folders = Table(
    "folders", metadata, _child_of("collections", "collection_id", key=True), Column("path", Text, primary_key=True)
)

# Written in the same transaction as a removal, so that erasing what is left on disk survives a crash.
# `content_hash` is an original's, or else says what kind of text was deleted.
discarded = Table(
    "discarded", metadata, Column("id", Integer, primary_key=True), Column("content_hash", Text, nullable=False)
)

chats = Table(
    "chats",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    _child_of("collections", "collection_id"),
    Column("title", Text, nullable=False),
    Column("scope", JSON, nullable=False),
    Column("updated", Float, nullable=False),
    Index("ix_chats_updated", "owner", "updated"),
)

turns = Table(
    "turns",
    metadata,
    Column("id", Integer, primary_key=True),
    _child_of("chats", "chat_id"),
    Column("question", Text, nullable=False),
    Column("answer", Text, nullable=False),  # JSON, without the sources
    Column("words", Text, nullable=False),  # the question and answer in lower case, for searching chats
    Column("state", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("writer", Text),  # a random name for the one attempt that may still write to it
    Column("heard", Float),  # when that last showed that it is alive
    Index("ix_turns_chat", "chat_id", "id"),
    sqlite_autoincrement=True,
)

# A copy of each passage as it was quoted. It outlives a new version of its document, but not the document's removal.
turn_sources = Table(
    "turn_sources",
    metadata,
    _child_of("turns", "turn_id", key=True),
    Column("number", Integer, primary_key=True),
    _child_of("documents", "document_id"),
    Column("source", Text, nullable=False),
    Index("ix_turn_sources_document", "document_id"),
)

feedback = Table(
    "feedback",
    metadata,
    Column("id", Integer, primary_key=True),
    _child_of("collections", "collection_id"),
    Column("kind", Text, nullable=False),
    Column("question", Text, nullable=False),
    Column("query", Text, nullable=False),
    Column("history", JSON, nullable=False),  # the user's own messages, because answers quote documents
    Column("document_id", ForeignKey("documents.id", ondelete="CASCADE"), index=True),
    Column("fingerprint", Text),
    Column("text", Text, nullable=False),
    Column("given", Float, nullable=False),
    Column("owner", Text, nullable=False, server_default="local"),
    Index("ix_feedback_owner", "collection_id", "owner"),
    sqlite_autoincrement=True,
)

lessons = Table(
    "lessons",
    metadata,
    Column("id", Integer, primary_key=True),
    _child_of("collections", "collection_id"),
    Column("summary", Text, nullable=False),
    Column("weights", JSON, nullable=False),
    Column("embedder", Text, nullable=False),
    Column("content_hash", Text),  # of a ZIP file of its models
    Column("learned", Float, nullable=False),
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("created", Float, nullable=False),
)

preferences = Table(
    "preferences",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)
