"""Threads that take turns, since a component has only one.

A thread is a generator. Its functions are recompiled (`twins`) so that a call that blocks yields
what it waits for. Where it blocks in code that has no twin, it keeps the stack, and the other
threads run on top of it. If only a thread beneath could end that wait, it fails.
"""
