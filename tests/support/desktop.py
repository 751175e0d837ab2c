"""A desktop for `guard`: a private bus with python-dbusmock's services, and a loginctl that counts."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from jeepney import DBusAddress, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tests.support.bus import bus_command
from tests.support.commands import COMMAND, wait_until

LOGIND = "org.freedesktop.login1"
NOTIFICATIONS = "org.freedesktop.Notifications"
MOCK = "org.freedesktop.DBus.Mock"
SYSTEM_PYTHON = "/usr/bin/python3"  # distributions build dbusmock's C dependencies for this one


class Desktop:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self.address = f"unix:path={folder / 'bus'}"
        self._log = folder / "guard.log"
        self._calls = folder / "loginctl.calls"
        self._calls.touch()
        self.set_loginctl_status(0)
        self.environment = {
            "DBUS_SYSTEM_BUS_ADDRESS": self.address,
            "DBUS_SESSION_BUS_ADDRESS": self.address,
            "PATH": f"{folder}:{os.environ['PATH']}",
            "XDG_CONFIG_HOME": str(folder),
            "XDG_CONFIG_DIRS": str(folder / "xdg"),
        }

    def install(self, program, script):
        """Put a shell script in place of a program."""
        (partial := self._folder / "partial").write_text(f"#!/bin/sh\n{script}\n")
        partial.chmod(0o755)
        partial.replace(self._folder / program)

    def set_loginctl_status(self, status):
        self.install("loginctl", f'echo "$@" >> {self._calls}; exit {status}')

    def start_logind(self):
        if not shutil.which("dbus-daemon") or not _has_dbusmock():
            pytest.skip("needs dbus-daemon and python3-dbusmock")
        command = bus_command(self._folder)
        self._start(command, stdout=subprocess.PIPE).stdout.readline()
        self.bus = self._stack.enter_context(open_dbus_connection(self.address))
        self._mock(LOGIND, "--template", "logind")
        self.session = self.add_session("mine", os.getuid())

    def start_notifications(self):
        self._mock(NOTIFICATIONS, "--template", "notification_daemon")

    def notifications(self):
        """The title and text of each so far."""
        server = DBusAddress("/org/freedesktop/Notifications", NOTIFICATIONS, MOCK)
        (calls,) = self._call(server, "GetMethodCalls", "s", ("Notify",))
        return [f"{arguments[3][1]}: {arguments[4][1]}" for _, arguments in calls]

    def wait_for_notification(self, text):
        return wait_until(lambda: next((each for each in self.notifications() if text in each), None))

    def become_kde(self, settings=""):
        (self._folder / "kscreenlockerrc").write_text(f"[Daemon]\n{settings}\n")
        self.bus.send_and_get_reply(message_bus.RequestName("org.kde.screensaver"))

    def become_gnome(self, version):
        name, path = "org.gnome.Shell", "/org/gnome/Shell"
        self._mock(name, name, path, name)
        self._call(
            DBusAddress(path, name, MOCK), "AddProperty", "ssv", (name, "ShellVersion", ("s", version))
        )

    def add_session(self, name, uid):
        mock = DBusAddress("/org/freedesktop/login1", LOGIND, MOCK)
        (path,) = self._call(mock, "AddSession", "ssusb", (name, "seat0", uid, name, True))
        return DBusAddress(path, LOGIND, f"{LOGIND}.Session")

    def start_guard(self, *options):
        with self._log.open("w") as log:
            guard = self._start([*COMMAND, "guard", "--user", "ada", *options], stderr=log)
        self.wait_for_log("logind")
        return guard

    def unlock(self, session=None):
        """A lock through logind, which a display manager ends once it has the password."""
        self.request("Lock", session)
        self.request("Unlock", session)

    def request(self, method, session=None):
        self._call(session or self.session, method)

    def set_locked_hint(self, locked):
        self._call(self.session, "SetLockedHint", "b", (locked,))

    def log(self):
        return self._log.read_text()

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log().count(text) >= times)

    def locks(self):
        return self._calls.read_text().splitlines()

    def _mock(self, name, *arguments):
        self._start([SYSTEM_PYTHON, "-m", "dbusmock", *arguments], stdout=subprocess.DEVNULL)
        wait_until(lambda: self.bus.send_and_get_reply(message_bus.NameHasOwner(name)).body[0])

    def _call(self, *call):
        return unwrap_msg(self.bus.send_and_get_reply(new_method_call(*call), timeout=30))

    def _start(self, command, **options):
        process = subprocess.Popen(command, env=os.environ | self.environment, **options)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process


def _has_dbusmock():
    find = "import importlib.util as u; exit(not u.find_spec('dbusmock'))"
    return shutil.which(SYSTEM_PYTHON) and subprocess.run([SYSTEM_PYTHON, "-c", find]).returncode == 0


@contextmanager
def open_desktop(paths):
    folder = paths.config / "desktop"
    folder.mkdir()
    with ExitStack() as stack:
        yield Desktop(folder, stack)


def step(daemon, desktop, **fields):
    """Change a scripted daemon's state, and wait until the guard has seen it."""
    seen = desktop.log().count("\ndesk ")
    daemon.say(**fields)
    desktop.wait_for_log("\ndesk ", seen + 1)


def start(desktop, *, logind=True, notifications=False):
    """A guard for ada that has heard from a scripted daemon."""
    if logind:
        desktop.start_logind()
    if notifications:
        desktop.start_notifications()
    guard = desktop.start_guard()
    desktop.wait_for_log("\ndesk ")
    return guard
