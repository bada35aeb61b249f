"""The manual's examples run, its reference is current, and its links lead somewhere."""

import re

from geodb.store.client import Client
from tools import reference

DOCS = reference.PATH.parent


def test_the_tutorial_runs_and_every_query_has_an_answer(trained):
    blocks = re.findall(r"```sql\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)
    statements = [statement for block in blocks for statement in block.split(";\n") if statement]
    assert len(statements) > 10
    for statement in statements:
        cursor = trained.execute(statement)
        assert not statement.startswith("SELECT") or cursor.fetchall(), statement


def test_the_sql_reference_is_current_and_complete(empty_url):
    with Client(empty_url) as client:
        page = reference.page(client)
    assert "\n  None" not in page
    assert reference.PATH.read_text() == page, "Run python -m tools.reference"


def test_links_lead_to_files():
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
