"""From windows to embeddings: one module an architecture, and the bundle format."""
