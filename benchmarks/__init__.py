"""Speed, measured through the interfaces that users call: `python -m benchmarks --help`."""
