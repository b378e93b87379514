"""Every change to an item is a step from one state to the next, recorded so that it can be undone.

`states` says what a state holds, `writing` stores a step, and `undoing` takes one back.
"""
