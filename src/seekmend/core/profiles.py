"""What holds for a host, and what holds for a model. Rules ask here and test no name themselves."""

from fnmatch import fnmatchcase
from ipaddress import ip_address
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct

from seekmend.core.options import DialectName

OFFICIAL_URL = "https://api.deepseek.com"


class Profile(Struct, frozen=True):
    name: str
    #: DeepSeek's own service: every refusal is certain, and it keeps no conversation state.
    official: bool
    #: The Chat fields in which the host reads reasoning.
    reasoning_fields: tuple[str, ...]
    #: It may hand the request on to DeepSeek's own service.
    forwards: bool = False

    def governs(self, model: str, match: tuple[str, ...] = ()) -> bool:
        """Whether DeepSeek's rules apply to this model on this host."""
        name = model.lower()
        return (
            self.official
            or "deepseek" in name
            or any(fnmatchcase(name, pattern.lower()) for pattern in match)
        )


OFFICIAL = Profile("official", True, ("reasoning_content",))
RELAY = Profile("relay", False, ("reasoning_content", "reasoning", "reasoning_details"), True)
SELF_HOSTED = Profile("self-hosted", False, ("reasoning_content", "reasoning"))
PROFILES = {profile.name: profile for profile in (OFFICIAL, RELAY, SELF_HOSTED)}


class Model(Struct, frozen=True):
    thinks_by_default: bool = True
    #: V4 Pro cannot see images, and reads some system messages as user messages.
    pro: bool = False
    retired: bool = False


CURRENT_MODELS = ("deepseek-flash", "deepseek-v4-pro")
MODELS = {
    "deepseek-flash": Model(),
    "deepseek-v4-pro": Model(pro=True),
    "deepseek-v4-flash": Model(),
    "deepseek-v4-flash-vision-exp": Model(),
    "deepseek-reasoner": Model(retired=True),
    "deepseek-chat": Model(thinks_by_default=False, retired=True),
}


def official_model(name: str, dialect: DialectName) -> Model | None:
    """The model that DeepSeek serves under this name, if any."""
    if dialect == "messages" and name.startswith("claude"):
        return Model(pro=name.startswith("claude-opus"))
    return MODELS.get(name)


def http_url(url: str) -> SplitResult | None:
    """The parts of an http or https URL with a host and a usable port. None for any other text."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if usable else None


def is_official_host(host: str) -> bool:
    return host.lower().rstrip(".") == "api.deepseek.com"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def profile_for(url: str) -> Profile:
    """The profile that a base URL implies."""
    host = urlsplit(url).hostname or ""
    if is_official_host(host):
        return OFFICIAL
    try:
        private = ip_address(host).is_private
    except ValueError:
        private = "." not in host or host.endswith((".local", ".internal", ".localhost"))
    return SELF_HOSTED if private else RELAY
