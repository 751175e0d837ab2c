"""Headset profiles and udev rules, installed as `eegauthd.profiles`."""
