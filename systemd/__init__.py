"""systemd units, installed as `eegauthd.units`."""
