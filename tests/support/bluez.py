"""As much of BlueZ, on a private D-Bus, as BrainFlow's real Bluetooth drivers need to read one headset."""

import os
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from jeepney import DBusAddress, HeaderFields, MessageType, message_bus, new_method_return, new_signal
from jeepney.io.blocking import open_dbus_connection

from tests.support.bus import bus_command

ADDRESS = "00:55:DA:B0:0A:1F"
ADAPTER = "/org/bluez/hci0"
DEVICE = f"{ADAPTER}/dev_{ADDRESS.replace(':', '_')}"
SERVICE = f"{DEVICE}/service0001"


class Peripheral:
    """A Bluetooth LE device. `values` has the value of each of its characteristics, by UUID.

    From the first command on, `packets(number)` gives the (UUID, bytes) to notify, `rate` times a second.
    """

    def __init__(self, name, values, packets, rate):
        self.connected = False
        self._packets, self._rate, self._started, self._sent = packets, rate, None, 0
        self._paths = {uuid: f"{SERVICE}/char{index:04x}" for index, uuid in enumerate(values, 2)}
        device = {"Address": ("s", ADDRESS), "AddressType": ("s", "public"), "Name": ("s", name)}
        device |= {"Alias": ("s", name), "RSSI": ("n", -50), "UUIDs": ("as", [])}
        device |= dict.fromkeys(["Connected", "ServicesResolved", "Paired", "Bonded"], ("b", False))
        adapter = {"Address": ("s", "00:00:00:00:00:01"), "Powered": ("b", True), "Discovering": ("b", False)}
        service = {"UUID": ("s", "0000fe8d-0000-1000-8000-00805f9b34fb")}
        self._objects = {
            "/org/bluez": ("org.bluez.AgentManager1", {}),
            ADAPTER: ("org.bluez.Adapter1", adapter),
            DEVICE: ("org.bluez.Device1", device),
            SERVICE: ("org.bluez.GattService1", service),
        }
        for uuid, value in values.items():
            self._objects[self._paths[uuid]] = (
                "org.bluez.GattCharacteristic1",
                {"UUID": ("s", uuid), "Value": ("ay", value), "Notifying": ("b", False), "MTU": ("q", 247)}
                | {"Flags": ("as", ["read", "write", "write-without-response", "notify"])},
            )

    def serve(self, bus, stopped):
        self._bus = bus
        while not stopped.is_set():
            with suppress(TimeoutError):
                message = bus.receive(timeout=0.005)
                if message.header.message_type == MessageType.method_call:
                    bus.send(new_method_return(message, *self._answer(message)))
            while self._started and time.monotonic() > self._started + (self._sent + 1) / self._rate:
                for uuid, value in self._packets(self._sent):
                    self._notify(self._paths[uuid], value)
                self._sent += 1
            if self._objects[ADAPTER][1]["Discovering"][1]:
                self._change(DEVICE, RSSI=("n", -50))

    def _answer(self, message):
        """The signature and body of the reply, if it has any."""
        path, method = (message.header.fields[field] for field in (HeaderFields.path, HeaderFields.member))
        properties = self._objects.get(path, (None, {}))[1]
        match method:
            case "GetManagedObjects":
                return "a{oa{sa{sv}}}", ({path: dict([own]) for path, own in self._objects.items()},)
            case "GetAll":
                return "a{sv}", (properties,)
            case "Get":
                return "v", (properties[message.body[1]],)
            case "ReadValue":
                return "ay", (properties["Value"][1],)
            case "StartDiscovery" | "StopDiscovery":
                self._change(path, Discovering=("b", method == "StartDiscovery"))
            case "StartNotify" | "StopNotify":
                self._change(path, Notifying=("b", method == "StartNotify"))
            case "Connect" | "Disconnect":
                self.connected, self._started, self._sent = method == "Connect", None, 0
                self._change(path, Connected=("b", self.connected), ServicesResolved=("b", self.connected))
            case "WriteValue":
                self._started = self._started or time.monotonic()
        return ()

    def _notify(self, path, value):
        """BlueZ notifies only while subscribed. A later value can crash a driver that is being released."""
        if self._objects[path][1]["Notifying"][1]:
            self._change(path, Value=("ay", value))

    def _change(self, path, **changed):
        interface, properties = self._objects[path]
        properties.update(changed)
        emitter = DBusAddress(path, interface="org.freedesktop.DBus.Properties")
        self._bus.send(new_signal(emitter, "PropertiesChanged", "sa{sv}as", (interface, changed, [])))


@contextmanager
def in_range(peripheral, folder):
    """Meanwhile, new processes take a private bus for the system's, and find `peripheral` through it."""
    if not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    command = bus_command(folder)
    stopped = threading.Event()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            address = daemon.stdout.readline().strip()
            with open_dbus_connection(address) as bus, pytest.MonkeyPatch.context() as patch:
                patch.setitem(os.environ, "DBUS_SYSTEM_BUS_ADDRESS", address)
                bus.send_and_get_reply(message_bus.RequestName("org.bluez"))
                thread = threading.Thread(target=peripheral.serve, args=(bus, stopped), daemon=True)
                thread.start()
                try:
                    yield peripheral
                finally:
                    stopped.set()
                    thread.join()
        finally:
            daemon.kill()
