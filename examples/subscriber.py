"""Say who is at the desk, each time that changes: `python subscriber.py`."""

from eegauthd.client import Client, admits

for event in Client().changes():
    if admits(event):
        print(f"{event.stream}: {event.user} is here", flush=True)
    else:
        print(f"{event.stream}: nobody is known ({event.reason})", flush=True)
