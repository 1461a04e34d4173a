"""Reports as JSON, with deepseek-protocol-doctor's fields and ours beside them."""

import json
from typing import Any

from seekmend.core.report import Located, Place, Report


def render_json(results: list[Located], *, as_list: bool) -> str:
    reports = [_with_places(*result) for result in results]
    if not as_list and not reports:
        return ""
    value = reports if as_list else reports[0]
    return json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def _with_places(report: Report, places: list[Place]) -> dict[str, Any]:
    fields = report.to_dict()
    for finding, place in zip(fields["findings"], places, strict=True):
        finding.update(place)
    return fields
