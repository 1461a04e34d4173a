"""HTTP/1.1 connections on llhttp, the parser of Node and uvicorn, through httptools.

A model sends a token a packet. A web framework wakes a task for each, and builds request and
response objects that a proxy has no use for: together, more CPU than all the rules. Here a piece of
a body goes from one socket's callback straight to the other socket.
"""
