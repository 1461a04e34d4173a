"""DeepSeek's verdict on a schema that is not strict.

The service compiles each schema with the Rust `jsonschema` crate, and so do we. Its release is
older than ours: `patterns` and `build_fails` make up for the differences. The library is imported
on first use, since most runs of the command line never need it.
"""

from seekmend.core.schema.references import References, references_in
from seekmend.core.schema.walk import Node, copy_of

LATEST = "https://json-schema.org/draft/2020-12/schema"
DRAFTS = (
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    LATEST,
)
DRAFT_SPELLINGS = {
    f"{scheme}:{draft.partition(':')[2].rstrip('#')}": draft
    for draft in DRAFTS
    for scheme in ("http", "https")
} | dict.fromkeys(("", "http://json-schema.org/schema", "https://json-schema.org/schema"), LATEST)


def draft_of(schema: Node) -> str | None:
    """The draft that the schema is read by, or None where it names an unknown one."""
    address = schema.get("$schema", "")
    return DRAFT_SPELLINGS.get(address.partition("#")[0]) if isinstance(address, str) else None


def fits_metaschema(schema: Node, draft: str) -> bool:
    """Whether every keyword has a value of the right kind."""
    import jsonschema_rs

    try:
        # The library would fetch a metaschema that it lacks, so it gets only one of `DRAFTS`.
        return jsonschema_rs.meta.is_valid(schema | {"$schema": draft})
    except ValueError:  # half an emoji, which is a fault of the request and not of the schema
        return True


def is_own_metaschema(reference: str, schema: Node) -> bool:
    """The one outside address that the service resolves: the schema's own draft."""
    return reference.partition("#")[0] == (draft_of(schema) or "").rstrip("#")


def build_fails(schema: Node) -> bool:
    """Whether the service cannot compile the schema, its `pattern` keywords aside."""
    import jsonschema_rs

    references = References(judged := copy_of(schema))
    for place in references.everything():
        if isinstance(node := place.node, dict):
            if isinstance(node.get("pattern"), str):
                del node["pattern"]
            if place.steps and ":" in str(node.get("$schema")) and draft_of(node):
                del node["$schema"]
            for _, reference in references_in(node):
                outside = references.is_remote(place, reference)
                if outside and not is_own_metaschema(reference, schema):
                    return True
    try:
        jsonschema_rs.validator_for(judged, offline=True)
    except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError):
        return True
    except ValueError:  # as in `fits_metaschema`
        pass
    return False


def regex_compiles(pattern: str, *, translated: bool) -> bool:
    """Whether the engine takes a pattern: translated from ECMA-262, or just as it stands."""
    import jsonschema_rs

    options = jsonschema_rs.FancyRegexOptions(syntax="ecma262" if translated else "engine")
    try:
        jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=options)
    except ValueError:
        return False
    return True
