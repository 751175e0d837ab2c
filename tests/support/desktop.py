"""A desktop for `guard`: a private bus with python-dbusmock's logind, and a loginctl that counts."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from jeepney import DBusAddress, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tests.support.commands import COMMAND, wait_until

LOGIND = "org.freedesktop.login1"
SYSTEM_PYTHON = "/usr/bin/python3"  # distributions build dbusmock's C dependencies for this one
BUS_CONFIG = """<busconfig><listen>unix:path={socket}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


class Desktop:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self.address = f"unix:path={folder / 'bus'}"
        self._log = folder / "guard.log"
        self._calls = folder / "loginctl.calls"
        self._calls.touch()
        (folder / "loginctl").write_text(f'#!/bin/sh\necho "$@" >> {self._calls}\n')
        (folder / "loginctl").chmod(0o755)
        self._environment = {
            "DBUS_SYSTEM_BUS_ADDRESS": self.address,
            "PATH": f"{folder}:{os.environ['PATH']}",
        }

    def start_logind(self):
        if not shutil.which("dbus-daemon") or not _has_dbusmock():
            pytest.skip("needs dbus-daemon and python3-dbusmock")
        (self._folder / "bus.conf").write_text(BUS_CONFIG.format(socket=self._folder / "bus"))
        command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={self._folder}/bus.conf"]
        self._start(command, stdout=subprocess.PIPE).stdout.readline()
        self.bus = self._stack.enter_context(open_dbus_connection(self.address))
        self._start([SYSTEM_PYTHON, "-m", "dbusmock", "--template", "logind"], stdout=subprocess.DEVNULL)
        wait_until(lambda: self.bus.send_and_get_reply(message_bus.NameHasOwner(LOGIND)).body[0])
        self.session = self.add_session("mine", os.getuid())

    def add_session(self, name, uid):
        mock = DBusAddress("/org/freedesktop/login1", LOGIND, "org.freedesktop.DBus.Mock")
        (path,) = self._call(mock, "AddSession", "ssusb", (name, "seat0", uid, name, True))
        return DBusAddress(path, LOGIND, f"{LOGIND}.Session")

    def start_guard(self, *options):
        with self._log.open("w") as log:
            guard = self._start([*COMMAND, "guard", "--user", "ada", *options], stderr=log)
        self.wait_for_log("logind")
        return guard

    def unlock(self, session=None):
        self._call(session or self.session, "Unlock")

    def set_locked_hint(self, locked):
        self._call(self.session, "SetLockedHint", "b", (locked,))

    def log(self):
        return self._log.read_text()

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log().count(text) >= times)

    def locks(self):
        return self._calls.read_text().splitlines()

    def _call(self, *call):
        return unwrap_msg(self.bus.send_and_get_reply(new_method_call(*call), timeout=30))

    def _start(self, command, **options):
        process = subprocess.Popen(command, env=os.environ | self._environment, **options)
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
