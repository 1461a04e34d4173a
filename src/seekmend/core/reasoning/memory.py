"""What the store holds. This is part of its format: a change needs a new format version."""

from hashlib import blake2b

import msgspec
from msgspec import Struct

#: Under a turn's note key: the host refused it without reasoning, and took what follows instead.
FILL = b"fill:"
#: Under a turn's note key: the reasoning up to here no longer fits into the context.
TRIM = b"trim"


class Memory(Struct, array_like=True, frozen=True, gc=False):
    #: None where the reply had no reasoning. That is stored too, so that a look-alike reply
    #: which had some makes the turn ambiguous.
    text: str | None
    #: Chat: the field that the host used.
    field: str = ""
    #: Messages: the signature. Responses: the item's id.
    tag: str = ""


pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(Memory).decode


def scope_of(upstream: str, credential: str) -> bytes:
    """The secret from which all keys for one credential at one upstream are made."""
    text = f"{upstream}\0{credential}".encode(errors="surrogatepass")
    return blake2b(text, digest_size=32, person=b"seekmend-scope").digest()


def store_key(scope: bytes, material: bytes) -> bytes:
    """The first four bytes are shared, so that a Redis cluster keeps a scope on one node."""
    return scope[:4] + blake2b(scope + material, digest_size=12).digest()
