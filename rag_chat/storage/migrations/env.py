"""Alembic's entry point. The caller passes a connection in a transaction, so a migration and its record commit together."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
