"""Copies of saved traffic that are fit to post in public.

`vocabulary` lists what survives. Everything else becomes a stand-in, which keeps only what a rule
asks about the original, so the copy gives the same findings.
"""
