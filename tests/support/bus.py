"""A private D-Bus, on which anybody may own any name."""

CONFIG = """<busconfig><listen>unix:path={socket}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


def bus_command(folder):
    """It prints the bus's address once it listens, at `folder / "bus"`."""
    (folder / "bus.conf").write_text(CONFIG.format(socket=folder / "bus"))
    return ["dbus-daemon", "--nofork", "--print-address", f"--config-file={folder}/bus.conf"]
