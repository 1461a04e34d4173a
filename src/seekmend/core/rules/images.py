"""Images and documents that the host refuses, or that the model never sees."""

import binascii

from seekmend.core.dialects.base import nested
from seekmend.core.findings import Code
from seekmend.core.request.audit import Item
from seekmend.core.request.view import Request
from seekmend.core.rules.field_types import FIELD_TYPE
from seekmend.core.rules.optional_fields import check_options
from seekmend.core.wire import Json

MAX_IMAGES = 600
MAX_IMAGE_BYTES = 32 * 2**20
MAX_LINK_LENGTH = 8192

MEDIA_UNSEEN = Code(
    "MEDIA_UNSEEN",
    "warning",
    "client",
    "The model cannot see this image.",
    "`deepseek-v4-pro` is shown `[Unsupported Image]` in place of an image, and no model reads "
    "an attached document. The request is accepted, so it is passed on unchanged.",
    "Use deepseek-flash for images, and send a document as text.",
    official_only=True,
)
IMAGE_IN_ASSISTANT = Code(
    "IMAGE_IN_ASSISTANT",
    "error",
    "client",
    "An assistant message holds an image.",
    "`deepseek-flash` takes images from the user and from tools only. The image is replaced by a "
    "note that says one stood there.",
    "Send the image in a user message or a tool result.",
    (r"Image in assistant message is (not |un)supported",),
    official_only=True,
)
IMAGE_INVALID = Code(
    "IMAGE_INVALID",
    "error",
    "client",
    "DeepSeek cannot load this image.",
    "An image is an http(s) link, or PNG, JPEG, GIF or WebP as base64. A request takes "
    f"{MAX_IMAGES} images, each up to {MAX_IMAGE_BYTES >> 20} MiB. Only a misplaced link is "
    "mended; removing an image would blind the model.",
    "Convert the image, or leave it out.",
    (
        r"uploaded an unsupported (image|file)",
        r"Unsupported image_url format",
        r"file must have a",
        r"base64 decode error|not a valid base64 data url",
        r"input_image (must|cannot) have",
        r"link length \d+ too long|\]: invalid url",
    ),
    official_only=True,
)

_DETAIL = {"detail": ("low", "high", "original", "auto")}
_FORMATS = ("png", "jpeg", "jpg", "gif", "webp")
_INLINE = tuple(f"data:image/{name};base64," for name in _FORMATS)


def image_url(part: Json) -> str | None:
    """The link or data URL of an image part of any dialect."""
    if part.get("type") not in ("image", "image_url", "input_image", "file"):
        return None
    source = part.get("source")
    if nested(source, ("type",)) == "base64":
        kind, data = nested(source, ("media_type",)), nested(source, ("data",))
        return f"data:{kind};base64,{data}" if isinstance(data, str) else None
    link = part.get("image_url") or source or part.get("file_data")
    url = link.get("url") if isinstance(link, dict) else link
    return url if isinstance(url, str) else None


def check_media(item: Item, path: str, part: Json) -> Json:
    """Check a part whose type the dialect knows, and return it as it is to be sent."""
    kind = part["type"]
    if kind in ("document", "input_file"):
        item.report(MEDIA_UNSEEN, path, "The model cannot read this document.")
    if kind == "document" and not isinstance(part.get("source"), dict):
        item.report(FIELD_TYPE, f"{path}.source")
    if kind not in (item.dialect.image_type, "file"):
        return part
    url = image_url(part)
    misplaced = isinstance(part.get("image_url"), dict if kind == "input_image" else str)
    misplaced |= nested(part, ("source", "type")) == "url" and str(url).startswith("data:")
    if url and misplaced and item.mends(IMAGE_INVALID, path, "put the link where it belongs"):
        part = part | item.dialect.image(url)
    _check_options(item, path, part)
    if kind == "image" and nested(part, ("source", "type")) not in ("base64", "url", "file"):
        item.report(IMAGE_INVALID, path)
    elif item.setting.pro:
        item.report(MEDIA_UNSEEN, path)
    elif item.value.get("role") == "assistant":
        if item.mends(IMAGE_IN_ASSISTANT, path, "replaced it with a note"):
            link = f": {url}" if url and _is_link(url) else "."
            return item.dialect.text(f"[An image stood here{link}]", "assistant")
    elif not (_loads(url) if url else part.get("file_id") or nested(part, ("source", "file_id"))):
        item.report(IMAGE_INVALID, path)
    return part


def _check_options(item: Item, path: str, part: Json) -> None:
    if part["type"] == "image_url" and isinstance(part.get("image_url"), dict):
        check_options(item, f"{path}.image_url", part["image_url"], _DETAIL)
    elif part["type"] != "image":
        check_options(item, path, part, {"filename": str} if part["type"] == "file" else _DETAIL)


def _is_link(url: str) -> bool:
    return url[:4].lower() == "http"


def _loads(url: str) -> bool:
    if _is_link(url):
        return len(url) <= MAX_LINK_LENGTH
    head, _, data = url.partition(",")
    if f"{head},".lower() not in _INLINE or len(data) * 3 // 4 > MAX_IMAGE_BYTES:
        return False
    try:
        binascii.a2b_base64(data, strict_mode=True)
    except ValueError:
        return False
    return True


def check_image_count(request: Request) -> None:
    count = sum(entry.images for entry in request.notable)
    if count > MAX_IMAGES:
        message = f"The request has {count} images; DeepSeek takes {MAX_IMAGES}."
        request.report(IMAGE_INVALID, request.dialect.history, message)
