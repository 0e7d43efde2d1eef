"""Pressing keys in the real app, without a terminal, and reading its screen."""

import asyncio
import contextlib
import time

from textual import events
from textual.keys import _character_to_key

from etcdtui.cli.arguments import parse_arguments
from etcdtui.cli.budget import budget_for
from etcdtui.cli.setup import set_up
from etcdtui.ui.app import Explorer
from etcdtui.ui.session.session import Session

PATIENCE_S = 40


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.session = app, pilot, app.session

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def cursor_line(self):
        """The row under the cursor, without its frame."""
        return self.lines[self.find("▶")[1]].strip("│")

    @property
    def notice(self):
        return self.lines[-2]

    @property
    def query(self):
        return str(self.session.query)

    def find(self, text, last=False):
        """Where `text` is on the screen."""
        places = [(line.find(text), y) for y, line in enumerate(self.lines) if text in line]
        assert places, self.screen
        return places[-last]

    async def _drain(self):
        """Until the app has handled all that was sent to it, and laid itself out."""
        handled, deadline = asyncio.Event(), time.monotonic() + PATIENCE_S
        self.app.call_later(self.app.call_after_refresh, handled.set)
        while not handled.is_set():
            if self.app.failure:
                raise self.app.failure
            assert time.monotonic() < deadline, f"the app does not answer:\n{self.screen}"
            await asyncio.sleep(0.001)

    async def settle(self):
        deadline, calm = time.monotonic() + PATIENCE_S, 0
        while calm < 2:  # drawing one result can ask for another
            assert time.monotonic() < deadline, self.screen
            before = self.screen
            await self._drain()
            calm = calm + 1 if self.screen == before and self.session.is_idle else 0

    async def send(self, *keys):
        """In one burst, as a slow link delivers them."""
        for key in keys:
            character = " " if key == "space" else key if len(key) == 1 else None
            name = key if len(key) > 1 or key.isalnum() else _character_to_key(key)
            self.app.post_message(events.Key("space" if key == " " else name, character))
        await self._drain()

    async def press(self, *keys):
        for key in keys:
            await self.send(key)
            await self.settle()

    async def type(self, text):
        await self.send(*text)
        await self.settle()

    async def answer(self, key, text):
        """Open a prompt, replace its text and accept it."""
        await self.send(key, "ctrl+u", *text, "enter")
        await self.settle()

    async def tap(self, place, times=1):
        """As a terminal sends it: the app itself makes a click of the press and the release."""
        for kind in [events.MouseDown, events.MouseUp] * times:
            self.app.post_message(kind(None, *place, 0, 0, 1, False, False, False))
        await self._drain()

    async def click(self, place, times=1):
        await self.tap(place, times)
        await self.settle()

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.settle()

    async def sees(self, text):
        deadline = time.monotonic() + PATIENCE_S
        while text not in self.screen:
            assert time.monotonic() < deadline, f"no {text!r} in\n{self.screen}"
            await asyncio.sleep(0.02)
            await self._drain()


@contextlib.asynccontextmanager
async def using(*words, size=(80, 24), settled=True):
    arguments = parse_arguments([*map(str, words), "--jobs", "0"])
    setup = set_up(arguments, budget_for(arguments))
    session = Session(setup)
    session.start()
    app = Explorer(session)
    with contextlib.closing(session):
        async with app.run_test(size=size) as pilot:
            user = User(app, pilot)
            if settled:
                await user.settle()
            yield user
    if app.failure:
        raise app.failure
