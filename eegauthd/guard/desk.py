"""Ties the screen to the headset: a vouch when it is unlocked, a lock and hooks when the wearer is lost."""

import asyncio
import logging
import shlex
import time

from msgspec.structs import replace

from eegauthd import config, control
from eegauthd.advice import ADVICE, REMOVAL_UNSEEN, advise
from eegauthd.client import AsyncClient
from eegauthd.client.guards import GuardState, GuardStatus, Loss
from eegauthd.client.leases import Moment
from eegauthd.errors import UserError
from eegauthd.events import Event
from eegauthd.guard.accounts import is_own_name
from eegauthd.guard.hooks import HookRunner
from eegauthd.guard.locking import SessionLocker
from eegauthd.guard.logind import Change
from eegauthd.guard.notifications import Notifier
from eegauthd.guard.presence import Presence
from eegauthd.guard.signal_warning import SignalWarning
from eegauthd.guard.unlocks import Locks, needed_password
from eegauthd.guard.vouch_window import PAUSE_S, VouchWindow
from eegauthd.text import printable

_VOUCH_TIMEOUT_S = 1.0
_LOST = "/lost"  # a cause that is no stream's name
_PAUSED = f"The last few vouches were lost at once, so unlocks do not vouch for {PAUSE_S / 60:.0f} minutes."
_USABLE = ("verifying", "unrecognized")

log = logging.getLogger(__name__)


class Desk:
    def __init__(
        self,
        client: AsyncClient,
        user: str,
        settings: config.Guard,
        tasks: asyncio.TaskGroup,
        notifier: Notifier,
    ) -> None:
        self._client, self._user, self._settings, self._tell = client, user, settings, notifier.tell
        self._runners = [HookRunner(hook, tasks) for hook in settings.hooks]
        self._locker = SessionLocker(tasks, settings.lock_grace, self._report_lock)
        self._locks = Locks()
        self._presence = Presence(user, settings.resume_grace, Moment.now())
        self._window = VouchWindow(settings.vouch_within)
        self._contact = SignalWarning()
        self._command = shlex.join(["eegauthd", "vouch", *([] if is_own_name(user) else [user])])
        self._last: dict[str, Event] = {}
        self._break: Event | None = None  # the latest event that took the user's trust away, or withheld it
        self._loss: Loss | None = None
        self._refusal: str | None = None
        self._missed = ""  # why the last unlock did not vouch
        self._remind = False  # once the headset is ready

    async def follow(self) -> None:
        async for event in self._client.events():
            self._observe(event if event.live else _without_signal(event))
            if self._window.is_open(Moment.now()):
                await self._vouch(event.stream)

    def tick(self) -> GuardStatus:
        """Do what is due by the clock."""
        self._update_presence(None)
        if self._window.ran_out(Moment.now()):
            self._miss("The time to vouch after the unlock ran out.")
        state, why = self._state()
        stream, locks = self._settings.stream, self._settings.lock
        return GuardStatus(
            time=time.time(),
            user=self._user,
            stream=stream,
            locks=locks,
            state=state,
            why=why,
            last_loss=self._loss,
        )

    async def screen_changed(self, session: str, change: Change) -> None:
        now = Moment.now()
        log.info("screen: %s", change)
        self._locker.observe(session, change)
        if change in ("locked", "lock requested"):
            self._locks.begin(session, change, now)
            self._window.close()
            self._missed, self._remind = "", False
        elif lock := self._locks.end(session):
            self._unlocked(now, with_password=await needed_password(lock, change, now))

    def _unlocked(self, now: Moment, *, with_password: bool) -> None:
        log.info("the unlock %s the password", "needed" if with_password else "may not have needed")
        if with_password:  # whoever is at the desk has just given it
            self._presence.stop_waiting()
            self._locker.call_off(even_if_begun=True)
            self._withdraw(_LOST)
        if self._presence.state != "unarmed" or self._locker.pending or not self._settings.vouch_on_unlock:
            return
        if not with_password:
            self._miss("That unlock may not have needed the password, so it did not vouch.")
        elif self._window.is_paused(now):
            self._miss(_PAUSED)
        else:
            self._window.unlocked(now)
            self._refusal = None

    def _observe(self, event: Event) -> None:
        last = self._last.get(event.stream)
        self._last[event.stream] = event
        if event.changed:
            words = (event.stream, event.state, event.user, f"({event.reason})")
            log.info("%s", printable(" ".join(filter(None, words))))
        self._update_presence(event)
        if self._presence.follows(event.stream) and self._contact.is_due(event, time.monotonic()):
            self._tell("Poor signal: the screen may lock", advise(event))
        if (event.state, event.user) == ((last.state, last.user) if last else ("no_signal", None)):
            return
        self._withdraw(event.stream)
        self._trigger(("change", event.state), event.stream, event)
        if self._presence.state == "unarmed" and event.user:
            self._tell("Not guarded", self._why_unarmed(), urgent=True)
        elif self._remind and event.state in _USABLE:
            self._remind = False
            self._tell("Not guarded", f"The headset is ready now. Run `{self._command}`.", urgent=True)

    def _update_presence(self, event: Event | None) -> None:
        """A loss needs a presence before it, so each presence locks once and an absent user never does."""
        before = self._presence.state
        if event and event.user != self._user and self._presence.follows(event.stream):
            self._break = event
        self._presence.update(Moment.now(), event)
        match before, self._presence.state:
            case "unarmed", "armed":
                self._arm()
            case "armed", "waiting":
                log.info("waiting for the wearing to resume")
            case (("armed" | "waiting"), "unarmed") if self._break:
                self._lose(self._break)

    def _arm(self) -> None:
        self._locker.call_off(even_if_begun=False)
        self._withdraw(_LOST)
        self._window.close()
        self._missed, self._remind = "", False
        self._contact = SignalWarning()
        effect = "The screen locks" if self._settings.lock else "Your hooks run"
        self._tell(f"Guarding {self._user}", f"{effect} when the headset comes off or changes heads.")

    def _lose(self, cause: Event) -> None:
        log.info("the wearer is lost (%s)", cause.reason)
        if self._settings.lock:
            self._locker.lock(cause)
        else:
            self._loss = Loss(time.time(), cause.reason)
        self._trigger(("lost",), _LOST, cause)
        was_paused = self._window.is_paused(now := Moment.now())
        self._window.wearer_lost(now)
        if self._window.is_paused(now) and not was_paused:
            self._tell("Vouching is paused", f"{_PAUSED} `{self._command}` still works.", urgent=True)

    def _report_lock(self, cause: Event, problem: str | None) -> None:
        if problem:
            self._tell("The screen could not be locked", _retrying(problem), urgent=True, topic="lock")
        else:
            self._loss = Loss(time.time(), cause.reason)
            self._tell("The screen was locked", ADVICE[cause.reason].sentence, topic="lock")

    def _miss(self, why: str) -> None:
        self._missed = why
        self._remind = not any(event.state in _USABLE for event in self._last.values())
        self._tell("Not guarded", self._why_unarmed(), urgent=True)

    def _state(self) -> tuple[GuardState, str]:
        if self._locker.problem:
            return "locking", _retrying(self._locker.problem)
        if self._presence.state == "armed":
            return "armed", ""
        if self._break and (self._presence.state == "waiting" or self._locker.pending):
            return "waiting", ADVICE[self._break.reason].sentence
        return "unarmed", self._why_unarmed()

    def _why_unarmed(self) -> str:
        events = [event for event in self._last.values() if event.stream] or list(self._last.values())
        if other := next((event.user for event in events if event.user), None):
            return f"The wearer is {other}, but this guard is for {self._user}. Run `{self._command}`."
        if any(event.state in _USABLE for event in events):
            return f"{self._missed or 'Nobody has vouched for the wearer.'} Run `{self._command}`."
        if events and all(not event.live and event.reason == "not_eeg" for event in events):
            return "A simulation or a recording never arms the guard."
        fault = ADVICE[events[0].reason if events else "starting"].sentence
        return f"{self._missed} {fault} With the headset on, run `{self._command}`.".lstrip()

    def _trigger(self, occasions: tuple[str, ...], cause: str, event: Event) -> None:
        for runner in self._runners:
            if runner.hook.on in occasions:
                runner.trigger(cause, event)

    def _withdraw(self, cause: str) -> None:
        for runner in self._runners:
            runner.withdraw(cause)

    async def _vouch(self, stream: str) -> None:
        state = self._last[stream].state
        if state == "authenticated":
            self._window.close()  # the daemon knows the wearer already, and it is somebody else
        elif len(self._last.keys() - {""}) > 1:
            self._window.close()
            self._miss("There are several headsets; name this desk's as `stream` in [guard].")
        elif state != "no_signal":
            await self._ask_to_vouch(stream)

    async def _ask_to_vouch(self, stream: str) -> None:
        try:
            reply = await self._client.request(control.Vouch(self._user, stream), _VOUCH_TIMEOUT_S)
        except UserError as error:
            if self._refusal != str(error):
                self._refusal = str(error)
                log.warning("the vouch was refused: %s", printable(self._refusal))
        else:
            self._window.used(Moment.now())
            log.info("vouched for %s", printable(self._user))
            if not control.stream_status(reply, stream).sees_removal:
                log.warning("%s", REMOVAL_UNSEEN)


def _retrying(problem: str) -> str:
    return f"`loginctl lock-session`: {problem}. The guard keeps trying."


def _without_signal(event: Event) -> Event:
    """A simulation or a recording is never a wearer."""
    reason = event.reason if event.state == "no_signal" else "not_eeg"
    return replace(event, state="no_signal", user=None, via=None, reason=reason, resumable_for=None)
