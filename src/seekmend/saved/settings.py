"""What the user says about saved traffic. It outranks what the file says."""

from msgspec import Struct

from seekmend.core.dialects import dialect_at
from seekmend.core.offline import Examined, Thinking, examine
from seekmend.core.options import DialectName, Options
from seekmend.core.profiles import OFFICIAL, Profile, profile_for
from seekmend.core.routes import path_of


class Settings(Struct, frozen=True, kw_only=True):
    options: Options = Options()
    profile: Profile | None = None
    base_url: str | None = None
    dialect: DialectName | None = None
    thinking: Thinking = "auto"

    def host(self, url: str | None) -> Profile:
        """The profile for traffic that was saved with this URL."""
        url = self.base_url or url
        return self.profile or (profile_for(url) if url else OFFICIAL)

    def examine(self, body: bytes, source: str, url: str | None = None) -> Examined:
        # Another base URL moves the request, but the saved route still says what it speaks.
        saved_dialect = dialect_at(path_of(url)) if url else None
        return examine(
            body,
            source=source,
            url=self.base_url or url,
            profile=self.profile,
            dialect=self.dialect or (saved_dialect.name if saved_dialect else None),
            thinking=self.thinking,
            options=self.options,
        )
