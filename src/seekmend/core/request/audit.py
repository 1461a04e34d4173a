"""How a rule reports, and learns whether it may mend."""

from collections.abc import Iterable

from msgspec import Struct

from seekmend.core.dialects.base import Dialect
from seekmend.core.findings import Code, Finding, Severity
from seekmend.core.profiles import Profile
from seekmend.core.wire import Json


class Setting(Struct, frozen=True, cache_hash=True):
    """All that the reading of a history or a tool list depends on, apart from its bytes."""

    dialect: Dialect
    profile: Profile
    pro: bool
    #: The codes that are off: ignored by the user, or not known to hold on this host.
    off: frozenset[str]


class Audit:
    """The findings on one thing. Paths given to it continue its own."""

    __slots__ = ("changed", "dialect", "findings", "path", "setting")

    def __init__(self, setting: Setting, path: str = "") -> None:
        self.setting = setting
        self.dialect = setting.dialect
        self.path = path
        self.findings: list[Finding] = []
        self.changed = False

    def report(
        self,
        code: Code,
        path: str,
        message: str = "",
        *,
        subject: str = "",
        severity: Severity | None = None,
    ) -> None:
        """A fault that is left as it is."""
        self.adopt([code.at(self.path + path, message, subject=subject, severity=severity)])

    def mends(
        self, code: Code, path: str, mend: str, message: str = "", *, subject: str = ""
    ) -> bool:
        """Report a fault with its mend. The caller makes that edit unless the rule is off."""
        return self.adopt([code.at(self.path + path, message, subject=subject, mend=mend)])

    def adopt(self, findings: Iterable[Finding]) -> bool:
        """Take over findings made elsewhere. True if any of them is on."""
        before = len(self.findings)
        for finding in findings:
            if finding.code not in self.setting.off:
                self.findings.append(finding)
                self.changed = self.changed or bool(finding.mend)
        return len(self.findings) > before


class Item(Audit):
    """One decoded element of the history. Rules edit `value`, and empty it to remove it."""

    __slots__ = ("value",)

    def __init__(self, setting: Setting, path: str, value: Json) -> None:
        super().__init__(setting, path)
        self.value = value
