"""Alembic's entry point. It runs in the caller's transaction, so a migration and its record commit together."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
