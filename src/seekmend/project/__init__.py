"""The user's project and clients: what is set up in a folder, and how to connect each client."""
