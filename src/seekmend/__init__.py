"""Makes any agent work on DeepSeek, and says exactly what it changed.

Each name is imported when it is first used, so that the command line starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_MODULES = {
    "Compiled": "core.schema.compiler",
    "Finding": "core.findings",
    "InputError": "core.errors",
    "Mended": "library",
    "Report": "core.report",
    "check": "library",
    "check_stream": "library",
    "compile_schema": "core.schema.compiler",
    "mend": "library",
}

if TYPE_CHECKING:
    from seekmend.core.errors import InputError as InputError
    from seekmend.core.findings import Finding as Finding
    from seekmend.core.report import Report as Report
    from seekmend.core.schema.compiler import Compiled as Compiled
    from seekmend.core.schema.compiler import compile_schema as compile_schema
    from seekmend.library import Mended as Mended
    from seekmend.library import check as check
    from seekmend.library import check_stream as check_stream
    from seekmend.library import mend as mend
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULES]
