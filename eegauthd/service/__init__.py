"""The daemon: acquisition threads, the inference worker, the publisher and the control socket."""
