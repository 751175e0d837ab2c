"""Trained bundles, installed as `eegauthd.pretrained`."""
