"""Alembic's entry point. `geodb.store.install` passes the connection; without one, SQL is printed."""

from alembic import context

context.configure(
    connection=context.config.attributes.get("connection"),
    dialect_name="postgresql",
    dialect_opts={"paramstyle": "named"},
    version_table_schema="geodb",
    transactional_ddl=False,
)
context.run_migrations()
