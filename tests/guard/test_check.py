import ctypes
import ctypes.util
import json
import os
import re
import sys
from pathlib import Path

import pytest

from eegauthd.client import Client
from eegauthd.errors import UserError
from eegauthd.guard import accounts
from eegauthd.guard.check import current_lease
from tests.support.commands import output, refusal
from tests.support.scripted import ABSENT, BREAK, PRESENT

CHECK = ("check", "--timeout", "30")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        (ABSENT, "no_signal, no_contact"),
        (BREAK, "stopped sending. Check its battery"),
        ({"reason": "uncalibrated"}, "only resembles ada"),
        ({"reason": "noisy"}, "only resembles ada"),
        ({"reason": "resumed"}, "only resembles ada"),
        ({"user": "bob"}, "somebody else"),
        ({"via": "vouch"}, "was vouched for"),
        ({"live": False}, "not live"),
        ({"time": 1e9}, "expired"),
        ({"stream": "sofa"}, "no headset desk"),
    ],
)
def test_each_refusal_says_why(daemon, fields, why):
    daemon.say(**PRESENT | fields)
    with pytest.raises(UserError, match=why):
        current_lease(Client(), "ada", stream="desk", allow_vouch=False, timeout=30)


def test_a_calibrated_match_holds_through_noise(daemon):
    daemon.say(**PRESENT | {"reason": "noisy"})
    daemon.status = {"calibrated": True}
    assert current_lease(Client(), "ada", stream=None, allow_vouch=False, timeout=30).user == "ada"


def test_the_lease_must_be_the_callers_own_or_the_pam_users(daemon, monkeypatch):
    daemon.say(**PRESENT | {"user": accounts.own_name()})
    assert output(*CHECK) == ""
    daemon.say(user="ada", via="vouch")
    monkeypatch.setenv("USER", "ada")
    monkeypatch.setenv("LOGNAME", "ada")
    assert "somebody else" in refusal(*CHECK, "--allow-vouch")
    monkeypatch.setenv("PAM_USER", "ada")
    lease = output(*CHECK, "--allow-vouch", "--json", "--daemon-user", os.getuid())
    assert json.loads(lease)["user"] == "ada"


def test_another_users_daemon_is_not_believed(daemon):
    daemon.say(**PRESENT)
    assert "not trusted" in refusal(*CHECK, "--user", "ada", "--daemon-user", os.getuid() + 1)


def test_under_pam_the_caller_is_not_trusted_and_the_daemon_is_found(monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 4321)
    monkeypatch.delenv("EEGAUTHD_HOME")
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    assert accounts.trusted_uids(None, None) == {0, 4321}
    assert accounts.trusted_uids(None, "root") == accounts.trusted_uids(None, "no such name") == {0}
    assert accounts.daemon_paths("root").runtime == Path("/run/user/0/eegauthd")


def test_no_daemon_is_a_refusal():
    assert "no daemon" in refusal("check")


def pam_admits(folder, user):
    pam = ctypes.CDLL(ctypes.util.find_library("pam"))
    conversation_error = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 19)
    conversation = (ctypes.c_void_p * 2)(ctypes.cast(conversation_error, ctypes.c_void_p), None)
    handle = ctypes.c_void_p()
    assert (
        pam.pam_start_confdir(b"vault", user.encode(), conversation, bytes(folder), ctypes.byref(handle)) == 0
    )
    status = pam.pam_authenticate(handle, 0)
    pam.pam_end(handle, status)
    return status == 0


@pytest.mark.skipif(sys.platform != "linux" or not ctypes.util.find_library("pam"), reason="needs Linux-PAM")
def test_the_documented_pam_recipe_adds_a_factor(daemon, paths, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "desk.md").read_text()
    (recipe,) = re.findall(r"^auth .*pam_exec.*", page, re.MULTILINE)
    recipe = recipe.replace("/opt/eegauthd/bin/python", sys.executable)
    recipe = recipe.replace("/var/lib/eegauthd", str(paths.config))
    recipe = recipe.replace("--daemon-user eegauthd", f"--daemon-user {os.getuid()} --timeout 30")
    service = tmp_path / "vault"

    service.write_text(f"auth required pam_permit.so\n{recipe}\n")
    assert not pam_admits(tmp_path, "ada")
    daemon.say(**PRESENT)
    assert pam_admits(tmp_path, "ada")
    assert not pam_admits(tmp_path, "bob")
    service.write_text(f"auth required pam_deny.so\n{recipe}\n")
    assert not pam_admits(tmp_path, "ada")
