"""The rules, with no I/O: bytes in; findings, edits and bytes out."""
