// Say who is at the desk, each time that changes: `npm install`, then `node subscriber.mjs`.
// Without the Python client, a subscriber has to end each lease itself.

import { Subscriber } from "zeromq";

const { EEGAUTHD_HOME, XDG_RUNTIME_DIR } = process.env;
const folder = EEGAUTHD_HOME ? `${EEGAUTHD_HOME}/run` : `${XDG_RUNTIME_DIR}/eegauthd`;
const streams = new Map(); // name -> { user, expiry }

function show(name, user, reason) {
  const stream = streams.get(name);
  if (stream.user !== user) {
    console.log(user === null ? `${name}: nobody is known (${reason})` : `${name}: ${user} is here`);
  }
  stream.user = user;
}

const socket = new Subscriber();
socket.connect(`ipc://${folder}/events`);
socket.subscribe("identity/");

for await (const [, message] of socket) {
  const event = JSON.parse(message);
  // The lease runs from the event's time or from its arrival, whichever ends it sooner.
  const left = event.valid_for - Math.max(0, Date.now() / 1000 - event.time);
  if (event.v !== 1 || left <= 0) continue;

  if (!streams.has(event.stream)) streams.set(event.stream, {});
  const stream = streams.get(event.stream);
  clearTimeout(stream.expiry);
  stream.expiry = setTimeout(() => show(event.stream, null, "lease_expired"), 1000 * left);
  show(event.stream, event.live && event.state === "authenticated" ? event.user : null, event.reason);
}
