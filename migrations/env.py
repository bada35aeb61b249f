"""Alembic's entry point. Without a connection it prints SQL, which `geodb.setup()` runs."""

from alembic import context

context.configure(
    connection=context.config.attributes.get("connection"),
    dialect_name="postgresql",
    dialect_opts={"paramstyle": "named"},
    version_table_schema="geodb",
    transactional_ddl=False,
)
context.run_migrations()
