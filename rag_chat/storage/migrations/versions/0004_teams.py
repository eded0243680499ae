"""Sharing, whose each job and piece of feedback is, who is writing an answer, and PostgreSQL's indexes."""

import sqlalchemy as sa
from alembic import op

from rag_chat.core.errors import StorageError

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "shares",
        sa.Column("collection_id", sa.Integer(), sa.ForeignKey("collections.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("person", sa.Text(), primary_key=True, index=True),
        sa.Column("role", sa.Text(), nullable=False),
    )
    for table in ("jobs", "feedback"):
        op.add_column(table, sa.Column("owner", sa.Text(), nullable=False, server_default="local"))
        op.execute(f"UPDATE {table} SET owner = (SELECT owner FROM collections WHERE id = {table}.collection_id)")
    op.create_index("ix_jobs_owner", "jobs", ["state", "owner", "id"])
    op.create_index("ix_feedback_owner", "feedback", ["collection_id", "owner"])
    op.add_column("turns", sa.Column("writer", sa.Text()))
    op.add_column("turns", sa.Column("heard", sa.Float()))
    if op.get_context().dialect.name == "postgresql":
        _add_indexes()


def _add_indexes() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    version = op.get_bind().scalar(sa.text("SELECT extversion FROM pg_extension WHERE extname = 'vector'"))
    if tuple(map(int, version.split(".")[:2])) < (0, 8):  # 0.7 would fail only once a collection needs its graph
        raise StorageError(f"The database has pgvector {version}, and RAG Chat needs 0.8 or newer. Upgrade it.")
    op.execute("ALTER TABLE vectors ALTER vector TYPE halfvec USING NULL, ALTER vector SET STORAGE MAIN")
    op.execute("""
        CREATE TABLE keywords (
            passage_id integer PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
            collection_id integer NOT NULL,
            length integer NOT NULL,
            stems tsvector NOT NULL
        )""")
    # Every search reads the whole list of pending entries, which is 4 MB by default.
    op.execute("CREATE INDEX keywords_stems ON keywords USING gin (stems) WITH (gin_pending_list_limit = 256)")
    op.execute("""
        CREATE TABLE keyword_counts (
            collection_id integer REFERENCES collections ON DELETE CASCADE,
            stem text COLLATE "C",
            count bigint NOT NULL,
            PRIMARY KEY (collection_id, stem)
        ) WITH (fillfactor = 80)""")
