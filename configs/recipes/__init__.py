"""Training recipes, installed as `eegauthd.recipes`."""
