"""From a manifest to a calibrated bundle."""
