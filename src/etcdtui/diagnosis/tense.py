"""A finding's title in the past tense, for when it is over."""

import re

_PAST = {
    "is": "was",
    "are": "were",
    "has": "had",
    "have": "had",
    "can't": "couldn't",
    "doesn't": "didn't",
    "don't": "didn't",
    "keeps": "kept",
    "keep": "kept",
    "runs": "ran",
    "takes": "took",
    "goes": "went",
    "differs": "differed",
    "differ": "differed",
    "fails": "failed",
    "fail": "failed",
    "lists": "listed",
    "listens": "listened",
    "waits": "waited",
    "dial": "dialled",
    "refuse": "refused",
    "refuses": "refused",
    "disagree": "disagreed",
    "fit": "fit",
}
# A verb after "n't", "to" or "may" stays as it is.
_VERB = re.compile(rf"(?<!n't )(?<!to )(?<!may )(?<![\w'-])({'|'.join(_PAST)})(?![\w'-])")
# A record's own words follow this, and must not be changed.
_QUOTING = re.compile(r"(?<=nothing explains: )")


def in_the_past(title: str) -> str:
    """Return a title, with `{members}` still in it, as it reads once it is over."""
    own, *quoted = _QUOTING.split(title, maxsplit=1)
    return "".join([_VERB.sub(lambda verb: _PAST[verb[0]], own), *quoted])
