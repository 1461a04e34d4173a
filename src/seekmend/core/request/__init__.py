"""A request as the rules see it.

An agent sends its whole history and tool list on every turn. So each element of the history is
decoded and checked once, and from then on stands as an `Entry`: a few facts about it, while its
bytes stay in the body. Rules that span entries work on those facts, and decode only what they
edit. `recent` lets the next request of a conversation skip everything that was read before.
"""
