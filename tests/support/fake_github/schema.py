"""Writes out the shorthand of schema.graphql."""

import re
from functools import cache
from pathlib import Path

from graphql import build_schema

SHARED = {
    "...event": "id: ID!, createdAt: DateTime!, actor: Actor",
    "...said": "id: ID!, url: String!, body: String!, createdAt: DateTime!, updatedAt: DateTime!,"
    " lastEditedAt: DateTime, author: Actor, editor: Actor, authorAssociation: String!",
}
CONNECTION = re.compile(r"^  (\w+)(?:\((.*)\))?: \[(\w+)\]$", re.MULTILINE)


@cache
def schema(lacking):
    text = Path(__file__).with_suffix(".graphql").read_text()
    for name, fields in SHARED.items():
        text = text.replace(name, fields)
    for name in lacking:
        text = re.sub(rf"(?m)^  {name}\b.*\n", "", text)
    for kind in sorted({match[3] for match in CONNECTION.finditer(text)}):
        text += (
            f"type {kind}Connection {{ nodes: [{kind}], pageInfo: PageInfo!, totalCount: Int! }}"
        )
    paged = r"  \1(first: Int, last: Int, after: String \2): \3Connection"
    return build_schema(CONNECTION.sub(paged, text))
