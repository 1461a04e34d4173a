"""DeepSeek's verdict on a schema that is not strict.

The service compiles each schema with the Rust `jsonschema` crate, and so do we. Its release is
older than ours: `patterns` and `build_fails` make up for the differences. The library is imported
on first use, since most runs of the command line never need it.
"""

import re
from typing import Any

from seekmend.core.schema.references import References, references_in
from seekmend.core.schema.walk import Node, copy_of

LATEST = "https://json-schema.org/draft/2020-12/schema"
KNOWN_DRAFT = re.compile(
    r"https?://json-schema\.org/(draft-0[467]/|draft/2019-09/|draft/2020-12/|)schema#*|"
)


def is_known_draft(address: Any) -> bool:
    return isinstance(address, str) and bool(KNOWN_DRAFT.fullmatch(address))


def fits_metaschema(schema: Node) -> bool:
    """Whether every keyword has a value of the right kind. The draft must be a known one."""
    import jsonschema_rs

    try:
        return jsonschema_rs.meta.is_valid(schema)
    except ValueError:  # half an emoji, which is a fault of the request and not of the schema
        return True


def is_own_metaschema(reference: str, schema: Node) -> bool:
    """The one outside address that the service resolves: the schema's own draft."""
    return reference.partition("#")[0] == str(schema.get("$schema", LATEST)).rstrip("#")


def build_fails(schema: Node) -> bool:
    """Whether the service cannot compile the schema, its `pattern` keywords aside."""
    import jsonschema_rs

    references = References(judged := copy_of(schema))
    for place in references.everything():
        if isinstance(node := place.node, dict):
            if isinstance(node.get("pattern"), str):
                del node["pattern"]
            if place.steps and isinstance(node.get("$schema"), str):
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
