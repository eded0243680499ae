"""Who added each document, and its last passage, so that people take turns at embedding."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("documents", sa.Column("added_by", sa.Text(), nullable=False, server_default="local"))
    op.add_column("documents", sa.Column("last_passage", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("ix_documents_last_passage", "documents", ["collection_id", "last_passage", "added_by"])
