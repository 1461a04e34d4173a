"""Giving each assistant turn its own reasoning back.

`thread` and `call_ids` say how a turn is recognised, `memory` what is stored for it, and `restore`
puts it back.
"""
