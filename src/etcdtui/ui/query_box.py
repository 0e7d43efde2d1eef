"""The query as it is typed: editing it, recalling earlier ones, and undoing a term at a time."""

from collections.abc import Callable
from functools import partial

from etcdtui.index.queries.query import Query
from etcdtui.ui.pane import Undo
from etcdtui.ui.session.session import Session
from etcdtui.ui.widgets.prompt import Completions, Prompt

_RECALLED = 100


class QueryBox:
    def __init__(self, session: Session, remember: Callable[[Undo], object]) -> None:
        self._session, self._selector, self._remember = session, session.selector, remember
        self.text = str(self._selector.wanted)
        self._earlier: list[str] = []  # oldest first

    def _ask(self, text: str) -> None:
        self.text = text
        self._selector.ask(text)

    def _recall_later(self, text: str) -> None:
        if text := text.strip():
            self._earlier = [*(each for each in self._earlier[-_RECALLED:] if each != text), text]

    def _return_to(self, query: Query) -> bool:
        is_news = query != self._selector.wanted
        self._recall_later(self.text)
        self._ask(str(query))
        return is_news

    def apply(self, text: str) -> None:
        """Set the query as one step for Esc. It may hold log text, so it is checked as if typed."""
        self._remember(partial(self._return_to, self._selector.wanted))
        self._recall_later(self.text)
        self._ask(text.strip())

    def drop_error(self) -> None:
        self._ask(str(self._selector.wanted))

    def drop_last_term(self) -> None:
        self._return_to(Query(self._selector.wanted.terms[:-1]))

    def prompt(self) -> Prompt:
        before_text, before = self.text, self._selector.wanted

        def submitted(text: str) -> None:
            """Make each added term a step that Esc undoes."""
            self._recall_later(text)
            terms, kept = self._selector.wanted.terms, len(before.terms)
            self._remember(partial(self._return_to, before))
            for count in range(kept + 1, len(terms)) if terms[:kept] == before.terms else ():
                self._remember(partial(self._return_to, Query(terms[:count])))

        return Prompt(
            "/",
            f"{before_text.rstrip()} ".lstrip(),
            hint="Enter keeps it, Esc undoes, ↑ recalls, ctrl+u clears",
            submitted=submitted,
            edited=self._ask,
            cancelled=partial(self._ask, before_text),
            complete=self._complete,
            earlier=[text for text in self._earlier if text != before_text.strip()],
        )

    def _complete(self, text: str) -> Completions:
        vocabulary, ranked = self._selector.vocabulary, self._session.moment.ranked
        of_requests = ranked.requests.values_of if ranked else lambda name: []
        return vocabulary.completions(text, of_requests) if vocabulary else (0, [])
