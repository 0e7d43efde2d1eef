"""etcd's own procedures, for the platforms on which the user manages the members.

Their commands are short because they call shell functions and variables, such as `stop_etcd` and
`$data`. A platform defines those, and `set_up.py` adds the steps that put them into each shell.

Every command that changes something begins with `is_host`, so it does nothing in a shell that is
not set up, or is on another host. It looks at how things are, not at which steps came before, so
it can be pasted twice.
"""
