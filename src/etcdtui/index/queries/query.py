"""The query language: its terms, and how text becomes them. `selection` gives them meaning."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC

from etcdtui.errors import UserError, closest, did_you_mean
from etcdtui.index.queries.time_input import moment_us
from etcdtui.parsing.gotime import parse_duration_ms
from etcdtui.parsing.record import LEVELS, Level

MAX_TERMS = 64
MAX_CHARS = 8192

# Terms that the columns answer, then those that need the text. Any other name is a field.
COLUMN_TERMS = ("level", "caller", "node", "took", "since", "until", "kind", "fuzzy", "at", "is")
TEXT_TERMS = ("text", "re", "key", "resource", "namespace", "client")
TIME_TERMS = ("since", "until")
# These ask about a whole request, and so match all of its records. So does `is:failed`.
REQUEST_TERMS = ("operation", "verb", "step")
ALL_TERMS = COLUMN_TERMS + TEXT_TERMS + REQUEST_TERMS
STATES = ("failed", "routine")
EITHER = "OR"  # also the name of the term that it makes, which no field can have

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(rf'(?:{_QUOTED}|[^\s"]|")+')
_NAMED = re.compile(rf"([A-Za-z_][\w.-]*|{_QUOTED})(:(?!//)|[<>]=?|=)(.*)", re.S)
_VALUE = re.compile(rf'(?:{_QUOTED}|[^,"])+')


@dataclass(frozen=True)
class Term:
    name: str
    operator: str  # ":", or a comparison
    values: tuple[str, ...]  # alternatives
    negated: bool = False
    source: str = field(default="", compare=False)
    sides: tuple["Term", ...] = ()  # of an OR

    @property
    def is_about_requests(self) -> bool:
        return self.name in REQUEST_TERMS or (self.name == "is" and "failed" in self.values)


@dataclass(frozen=True)
class Query:
    terms: tuple[Term, ...] = ()

    def __str__(self) -> str:
        return " ".join(term.source for term in self.terms)

    @property
    def simple_terms(self) -> list[Term]:
        """The terms, with each OR replaced by its sides."""
        return [side for term in self.terms for side in term.sides or (term,)]

    @property
    def needs_requests(self) -> bool:
        return any(term.is_about_requests for term in self.simple_terms)

    def only(self, *names: str) -> "Query":
        return Query(tuple(term for term in self.terms if term.name in names))

    def without(self, *names: str) -> "Query":
        return Query(tuple(term for term in self.terms if term.name not in names))

    def plus(self, text: str) -> "Query":
        return parse_query(f"{self} {text}")


def quote(value: str) -> str:
    if re.fullmatch(r'[^\s",]+', value) and not value.startswith("//") and value != EITHER:
        return value
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def term_text(name: str, values: Iterable[str], negated: bool = False) -> str:
    name = name if re.fullmatch(r"[A-Za-z_][\w.-]*", name) else '"' + quote(name).strip('"') + '"'
    sign = "-" if negated else ""
    return f"{sign}{name}:{','.join(map(quote, values))}"


def field_key(name: str) -> str:
    """Normalize a field's name, so that spaces, hyphens and underscores are the same."""
    return name.lower().replace(" ", "-").replace("_", "-")


def _unquote(text: str) -> str:
    return re.sub(_QUOTED, lambda quoted: re.sub(r'\\(["\\])', r"\1", quoted[0][1:-1]), text)


def parse_query(text: str) -> Query:
    if len(text) > MAX_CHARS or len(tokens := _TOKEN.findall(text)) > MAX_TERMS:
        raise UserError(f"a query may have {MAX_TERMS} terms and {MAX_CHARS} characters at most")
    terms: list[Term] = []
    for at, token in enumerate(tokens):
        if token == EITHER and tokens[1:]:
            if not terms or tokens[at + 1 : at + 2] in ([], [EITHER]):
                raise UserError("OR needs a term on each side")
        elif at and tokens[at - 1] == EITHER:
            terms.append(_either(terms.pop(), _checked(_term(token))))
        else:
            terms.append(_checked(_term(token)))
    return Query(tuple(terms))


def _either(left: Term, right: Term) -> Term:
    """Join two terms with OR. `node:a OR node:b` becomes `node:a,b`, which facets understand."""
    source = f"{left.source} {EITHER} {right.source}"
    are_lists = all(each.operator == ":" and not each.negated for each in (left, right))
    if are_lists and left.name == right.name and left.name not in ("re", *TIME_TERMS):
        return Term(left.name, ":", left.values + right.values, False, source)
    return Term(EITHER, ":", (), False, source, (*(left.sides or (left,)), right))


def _term(token: str) -> Term:
    negated = token.startswith("-") and len(token) > 1
    body = token[negated:]
    if body.startswith("re:"):  # commas and backslashes are the pattern's own
        quoted = re.fullmatch(_QUOTED, body[3:])
        return Term("re", ":", (body[4:-1] if quoted else body[3:],), negated, token)
    if '"' in re.sub(_QUOTED, "", body):
        raise UserError(f"the quote in {token} is not closed")
    name, operator = "text", ":"
    if body.startswith("~"):
        name, body = "fuzzy", body[1:]
    elif named := _NAMED.fullmatch(body):
        name, operator, body = field_key(_unquote(named[1])), named[2], named[3]
    values = tuple(map(_unquote, _VALUE.findall(body)))
    return Term(name, ":" if operator == "=" else operator, values, negated, token)


def _checked(term: Term) -> Term:
    """Return the term, or raise a `UserError` that says how to write it."""
    name, compares = term.name, term.operator != ":"
    if not term.values or (name == "re" and not term.values[0]):
        raise UserError(f"{term.source} needs a value")
    if compares and name in ALL_TERMS and name not in ("level", "took"):
        raise UserError(f"{name} can't be compared; write {name}:{term.values[0]}")
    if len(term.values) > 1 and (compares or name in TIME_TERMS):
        raise UserError(f"{term.source} takes one value")
    for value in term.values:
        if name == "level" and value.lower() not in LEVELS:
            raise UserError(f"no level '{value}'; {did_you_mean(value, list(map(str, Level)))}")
        if name == "is" and value not in STATES:
            raise UserError(f"{term.source}: write is:failed or is:routine")
        if name == "took" and (not compares or (value != "0" and parse_duration_ms(value) is None)):
            raise UserError(f"{term.source}: compare with a unit, as in took>500ms")
        if name in TIME_TERMS:
            moment_us(value, UTC)
        if name == "re":
            compile_pattern(value)
        if compares and name not in COLUMN_TERMS and as_number(value) is None:
            if guess := closest(name, COLUMN_TERMS, cutoff=75):
                raise UserError(f"no field '{name}'; did you mean {guess}?")
            raise UserError(f"{term.source}: '{value}' is not a number or a duration")
        if name == "at" and not re.fullmatch(r".+:[0-9]{1,9}", value):
            raise UserError(f"{term.source}: give a file and a line, as in at:cp-1.log:73")
    return term


def as_number(value: object) -> float | None:
    """Return a value as a number, with a duration in milliseconds, or None if it is neither."""
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return parse_duration_ms(value)


def compile_pattern(pattern: str) -> "re.Pattern[bytes]":
    """Compile a pattern with RE2, which matches in linear time, so no search can hang."""
    import re2

    options = re2.Options()
    options.log_errors, options.never_nl = False, True
    source = f"(?m){pattern}".encode(errors="replace")
    try:
        compiled: re.Pattern[bytes] = re2.compile(source, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        raise UserError(f"bad pattern {pattern}: {cause}; the syntax is Go's") from None
    return compiled
