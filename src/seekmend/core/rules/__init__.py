"""The request rules, a file each: the codes with their explanation, the check and the mend.

`request.reader` applies them in order.
"""
