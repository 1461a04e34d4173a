"""Whether an endpoint can carry an agent.

A `Target` is the endpoint with its model, key and profile. Each `Check` asks the `Session` for
some of the fixed requests in `asks`, each sent once however many checks read it. The reply rules
of `core.streams` judge every reply twice: as it came, and as the proxy would pass it on. The
proxy mends a gap in a reply only if the check passes on the second.
"""
