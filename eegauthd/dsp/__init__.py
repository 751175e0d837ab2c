"""From raw samples to windows: channel mapping, causal filters, quality and the ring buffer."""
