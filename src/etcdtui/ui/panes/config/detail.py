"""The selected setting: what it does, its default, and who has which value."""

from collections.abc import Iterator

from etcdtui import units
from etcdtui.analysis.config.diff import Setting
from etcdtui.analysis.config.meanings import meaning_of
from etcdtui.analysis.config.settings import SHOULD_MATCH, names_the_node, setting_text
from etcdtui.ui import text_layout, theme
from etcdtui.ui.text_layout import Line, Rule

_LABEL_CELLS = 9


def default_text(setting: Setting) -> str:
    """Return the default, or each one if the starts are of versions whose defaults differ."""
    known = (setting_text(setting.name, each) for each in setting.defaults if each is not None)
    return " or ".join(dict.fromkeys(known))


def _agreement(setting: Setting) -> str:
    if setting.name in SHOULD_MATCH:
        return SHOULD_MATCH[setting.name]
    return "each has its own" if names_the_node(setting.name) else "need not match"


def _values(setting: Setting, titles: list[str]) -> Iterator[tuple[str, str]]:
    """Yield who has what, each with a style. Lists that overlap are compared item by item."""
    items = setting.holders_of_items()
    listing = [at for at, value in enumerate(setting.values) if isinstance(value, tuple)]
    shared = [item for item, holders in items.items() if holders == listing]
    if len(shared) < len(items) and any(holders[1:] for holders in items.values()):
        for item, holders in items.items():
            if lacking := [titles[at] for at in listing if at not in holders]:
                yield f"{item} is missing on {units.listed(lacking)}", theme.WARNING
        yield from [(f"All have {', '.join(shared)}", "")] if shared else ()
        return
    holders_of: dict[str, list[str]] = {}
    for title, value in zip(titles, setting.values, strict=True):
        is_a_size = setting.name.endswith("-bytes") and type(value) is int
        text = setting_text(setting.name, value) + (f" ({value:,} bytes)" if is_a_size else "")
        holders_of.setdefault(text, []).append(title)
    if len(holders_of) == 1:
        yield from ((text, "") for text in holders_of)
    elif max(map(len, holders_of)) < 30:
        yield "; ".join(f"{text} on {', '.join(who)}" for text, who in holders_of.items()), ""
    else:
        yield from ((f"{', '.join(who)}: {text}", "") for text, who in holders_of.items())


def setting_detail(setting: Setting, titles: list[str], width: int, height: int) -> list[Line]:
    """Return a title with the default, and labelled lines."""
    default = default_text(setting)
    meaning = meaning_of(setting.name).sentence or "etcdtui doesn't know this one; see etcd --help."
    parts = [
        ("Meaning", meaning, ""),
        ("Members", _agreement(setting), theme.WARNING if setting.why else ""),
        *(("" if at else "Value", *said) for at, said in enumerate(_values(setting, titles))),
    ]
    lines: list[Line] = [Rule(setting.name, aside=[(f"default {default}" * bool(default), "")])]
    for label, text, style in parts:
        lines += text_layout.labelled(label, text[: width * height], width, _LABEL_CELLS, style)
    return text_layout.clipped(lines, height)
