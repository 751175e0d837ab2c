"""File readers and writers, manifests and public data sets."""
