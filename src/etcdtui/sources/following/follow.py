"""Looking at files and journals again and again, through dropped connections."""

import time
from collections.abc import Generator, Iterable, Sequence
from itertools import chain
from typing import Protocol

from etcdtui.errors import UserError
from etcdtui.sources.disk import Disk
from etcdtui.sources.events import Event, Notice, Pause, Source, Trouble
from etcdtui.sources.following.gaps import at, clock

_SECOND_LOOK_S = 0.05


class Part(Protocol):
    def poll(self) -> Source:
        """Yield whatever is new. After a `ConnectionError`, the next call resumes from there."""


def follow(first: Iterable[Event], parts: Sequence[Part], disk: Disk) -> Source:
    def poll(after_s: float) -> Generator[Event, None, bool]:
        time.sleep(after_s)
        quiet = True
        for event in chain.from_iterable(part.poll() for part in parts):
            quiet = False
            yield event
        return quiet

    while True:
        try:
            yield from first
            quiet = False
            while True:
                # A second look tells a finished record from one whose stack is still being written.
                yield Pause(quiet or (yield from poll(_SECOND_LOOK_S)))
                quiet = yield from poll(disk.poll_s)
        except ConnectionError as error:
            first = ()
            if not (yield from reconnect(disk, error)):
                return


def reconnect(disk: Disk, cause: ConnectionError) -> Generator[Event, None, bool]:
    """Try until the host is back, or until it refuses us: more tries could lock the account."""
    lost = clock(time.time())
    yield Notice(Trouble.WAITING, disk.host, at(f"the connection was lost ({cause}); reconnecting"))
    while True:
        yield Pause()  # the other sources must not wait for this one
        try:
            disk.reconnect()
        except ConnectionError:
            continue
        except UserError as error:
            text = (
                f"can't reconnect without a prompt ({error}), so lines after {lost} are missing; "
                "run etcdtui again"
            )
            yield Notice(Trouble.FAILED, disk.host, text)
            return False
        text = at(f"reconnected; reading on from where it stopped at {lost}")
        yield Notice(Trouble.NOTE, disk.host, text)
        return True
