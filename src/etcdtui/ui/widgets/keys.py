"""Declaring keys once, for the dispatcher, the footer and the help."""

from textual.binding import Binding, BindingType
from textual.dom import DOMNode


def key(keys: str, action: str, label: str = "", help: str = "", shown_as: str = "") -> BindingType:
    """Return a binding, which is in the footer if it has a `label`, and in the help with `help`.

    Priority bindings run in the order typed. Others race with changes of focus, which sends the
    keys that a slow link delivers in one burst to the wrong widget.
    """
    display = shown_as or keys.partition(",")[0]
    return Binding(keys, action, label, bool(label), display, priority=True, tooltip=help)


def explained_keys(node: DOMNode) -> list[Binding]:
    """Return a node's keys that have help, leaving out Textual's own."""
    own = (kind for kind in type(node).__mro__ if kind.__module__.startswith("etcdtui"))
    declared = (binding for kind in own for binding in vars(kind).get("BINDINGS", ()))
    return [binding for binding in declared if binding.tooltip]
