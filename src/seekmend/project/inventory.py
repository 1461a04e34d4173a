"""A project's DeepSeek settings as a report, in deepseek-compat-kit's format."""

from collections import Counter
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from seekmend.core.profiles import OFFICIAL_URL
from seekmend.core.wording import timestamp
from seekmend.files import shareable
from seekmend.project import scan
from seekmend.project.recipes import DEFAULT_MODEL, recipes
from seekmend.project.secrets import without_keys
from seekmend.project.walk import Walk


def take_inventory(root: Path, max_files: int) -> dict[str, Any]:
    walk = Walk(root, max_files)
    findings = [sighting for source in walk for sighting in scan.scan(source)]
    if walk.limit_reached:
        message = f"The scan stopped at its limit of files, {max_files}. The rest were not read."
        findings.append(scan.Sighting("WARN", scan.SCAN_LIMIT, "", 0, message))
    counts = Counter(finding.code for finding in findings)
    targets = sorted({finding.target for finding in findings if finding.target})
    return {
        "version": "0.1",
        "generated_at": timestamp(),
        "root": without_keys(shareable(root)),
        "scope": "Only the path given was read. Nothing was sent or edited; no secret is recorded.",
        "summary": {
            "files_scanned": walk.files_read,
            "max_files": max_files,
            "scan_limit_reached": walk.limit_reached,
            "findings": len(findings),
            "warnings": sum(finding.level == "WARN" for finding in findings),
            "deepseek_references": counts[scan.REFERENCE],
            "base_urls": counts[scan.BASE_URL],
            "models": counts[scan.MODEL],
            "detected_targets": targets,
        },
        "findings": to_builtins(findings),
        "recommendations": _recommendations(counts, targets),
        "skipped": [{"path": without_keys(path), "reason": why} for path, why in walk.skipped],
        "skipped_types": {without_keys(end): n for end, n in walk.other_types.most_common()},
    }


def _recommendations(counts: Counter[str], targets: list[str]) -> list[dict[str, str]]:
    advice = [
        {
            "code": "DSK_REC_DOCTOR_TARGET",
            "target": target,
            "command": f"seekmend doctor --target {target}",
            "message": f"See how to connect {recipes()[target].title}.",
        }
        for target in targets
    ]
    others = [
        (
            not targets,
            "DSK_REC_INVENTORY_ONLY",
            "seekmend recipes",
            "No known client was found. Pick a recipe from the list.",
        ),
        (
            counts[scan.REFERENCE] or counts[scan.BASE_URL],
            "DSK_REC_PROBE_ENDPOINT",
            f"seekmend probe --endpoint {OFFICIAL_URL} --model {DEFAULT_MODEL}",
            "Test whether the endpoint can carry an agent. Name your own if it is another.",
        ),
        (
            counts[scan.SCAN_LIMIT],
            "DSK_REC_NARROW_INVENTORY_PATH",
            "seekmend inventory --path SUBFOLDER",
            "The report is incomplete. Scan a smaller folder, or raise --max-files.",
        ),
        (
            counts[scan.SECRET_PRESENT] or counts[scan.RAW_SECRET],
            "DSK_REC_REDACT_SECRETS",
            "git ls-files",
            "Keep secrets out of tracked files, and replace any key that was ever committed.",
        ),
    ]
    return advice + [
        {"code": code, "command": command, "message": message}
        for applies, code, command, message in others
        if applies
    ]
