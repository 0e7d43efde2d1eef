"""From findings to one plan for the whole cluster. We print its steps, and never run them.

`situation.py` works out who is healthy, who is lost and who is furthest ahead. `plan.py` picks the
procedures and orders them. `platforms/` has a file for each platform: its signs, and either its
own procedures or the commands that etcd's, in `procedures/`, need there. `remedies/` has a row for
each action.

One rule holds throughout: data is moved aside or copied, and a command that gives any up checks
for itself, when it is pasted, that this is safe.
"""
