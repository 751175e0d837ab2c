"""The client that locks the screen and runs hooks."""
