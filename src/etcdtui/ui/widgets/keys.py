"""Declaring keys once, for the dispatcher, the footer and the help."""

from textual.binding import Binding, BindingType


def key(keys: str, action: str, label: str = "", help: str = "", shown_as: str = "") -> BindingType:
    """With a `label` it is in the footer, and with `help` in the help.

    Priority bindings run in the order typed. Others race with changes of focus, which sends the
    keys that a slow link delivers in one burst to the wrong widget.
    """
    display = shown_as or keys.partition(",")[0]
    return Binding(keys, action, label, bool(label), display, priority=True, tooltip=help)
