"""Every code that the schema rules raise."""

from seekmend.core.findings import Code
from seekmend.core.schema import lint, loose, routes

CODES: tuple[Code, ...] = (*loose.CODES, *lint.CODES, *routes.CODES)
