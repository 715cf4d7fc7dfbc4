"""Descriptors, pipes, modes and locks, which WASI has in part or not at all."""
