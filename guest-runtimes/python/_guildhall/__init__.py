"""Makes the embedded CPython behave as the `python3` command. Security never depends on it."""
