"""From embeddings to decisions. Nothing here knows a socket, a thread or a clock."""
