"""From the command line's SOURCE arguments to sources."""

import os
import re
import stat
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from etcdtui.errors import UserError
from etcdtui.sources.discovery import discover, read_files
from etcdtui.sources.disk import Disk, LocalDisk
from etcdtui.sources.events import LogFile, Notice, Origin, Source, Trouble, explain
from etcdtui.sources.files import Files
from etcdtui.sources.following.cursors import Followed
from etcdtui.sources.following.follow import reconnect
from etcdtui.sources.investigation import Investigation, is_investigation
from etcdtui.sources.options import Reading
from etcdtui.sources.picking import may_be_witness
from etcdtui.sources.pipes import read_pipe
from etcdtui.sources.ssh import HOST, SshDisk
from etcdtui.sources.unpack import Unpacker


@dataclass(frozen=True)
class Opened:
    sources: list[Source]  # each is read by its own thread
    origins: list[Origin]
    lists_witnesses: bool = False
    investigations: Sequence[Investigation] = ()  # those among the sources


def open_sources(specs: Sequence[str], reading: Reading) -> Opened:
    """Check every local path and connect to every host, before the app takes the terminal."""
    origins: list[Origin] = []
    local: list[Files] = []
    followed = Followed(LocalDisk())
    others: list[Source] = []
    saved: list[Investigation] = []
    hosts: list[tuple[str, Origin]] = []
    for position, spec in enumerate(specs):
        origins.append(origin := Origin(position))
        if not os.path.lexists(spec) and (named := re.fullmatch(r"([^=/:]+)=(.+)", spec, re.S)):
            origin.name, spec = named[1], named[2]
            spec = os.path.expanduser(spec)  # the shell leaves ~ alone after "="
        if not os.path.lexists(spec) and (remote := re.match(rf"({HOST.pattern}):", spec)):
            origin.host = remote[1]
            hosts.append((spec[remote.end() :], origin))
        elif is_investigation(spec):
            saved.append(Investigation(spec, origin))
            saved[-1].verify()
            others.append(saved[-1].read(reading.with_witnesses))
        elif (descriptor := _open_pipe(spec)) is not None:
            log = LogFile("stdin" if spec == "-" else spec, origin, time.time())
            others.append(read_pipe(descriptor, log, reading))
        else:
            local.append(files := Files(followed, spec, origin, reading))
            if not (files.entries or files.denied or reading.follow):
                raise UserError(f"{spec}: the folder has no files")
    others += [_connect(path, origin, reading) for path, origin in hosts]
    if not specs:
        origins.append(origin := Origin(0))
        others.append(discover(LocalDisk(), origin, reading))
    # One thread for all local files: one reader is easy on the disk, and ties keep their order.
    mine = [read_files(local, followed.disk, reading)] if local else []
    return Opened(mine + others, origins, reading.lists_witnesses, saved)


def open_demo(reading: Reading) -> Opened:
    def read() -> Source:
        for path in sorted((Path(__file__).parent.parent / "demo").glob("*.log")):
            if may_be_witness(path.name) and not reading.with_witnesses:
                continue
            log = LogFile(f"demo/{path.name}", origin, time.time())
            unpacker = Unpacker(reading.memory_bytes, reading.with_witnesses)
            yield from unpacker.read(log, iter([path.read_bytes()]), picking=True)

    origin = Origin(0)
    return Opened([read()], [origin], reading.lists_witnesses)


def _open_pipe(spec: str) -> int | None:
    """Return a descriptor if the path is a pipe or a device, and None for a file or a folder."""
    if spec == "-":
        if os.isatty(0):
            raise UserError("standard input is the terminal; pipe a log in, or name a file")
        return os.dup(0)  # the app puts the keyboard back on 0
    try:
        mode = os.stat(spec).st_mode
        if stat.S_ISDIR(mode):
            os.listdir(spec)
            return None
        descriptor = os.open(spec, os.O_RDONLY | os.O_NONBLOCK)  # a named pipe may have no writer
        os.set_blocking(descriptor, True)
    except OSError as error:
        raise UserError(f"{spec}: {explain(error)}") from None
    if stat.S_ISREG(mode):
        os.close(descriptor)
        return None
    return descriptor


def _connect(path: str, origin: Origin, reading: Reading) -> Source:
    """Connect now, since ssh may prompt. Return a source that does the rest in its own thread."""
    try:
        return _remote(SshDisk(origin.host, reading.sudo), path, origin, reading)
    except UserError as error:
        return iter([Notice(Trouble.FAILED, origin.host, str(error))])


def _remote(disk: Disk, path: str, origin: Origin, reading: Reading) -> Source:
    while True:
        try:
            yield from _on_host(disk, path, origin, reading)
            return
        except ConnectionError as error:  # when following, only before anything was read
            if not reading.follow:
                text = f"the connection was lost ({error}); run etcdtui again to reconnect"
                yield Notice(Trouble.FAILED, disk.host, text)
                return
            if not (yield from reconnect(disk, error)):
                return


def _on_host(disk: Disk, path: str, origin: Origin, reading: Reading) -> Source:
    if not path:
        yield from discover(disk, origin, reading)
        return
    files = Files(Followed(disk), re.sub(r"^[~.](/|$)", "", path), origin, reading)
    if files.entries or files.denied:
        yield from read_files([files], disk, reading)
    else:
        yield Notice(Trouble.FAILED, f"{disk.host}:{path}", explain(FileNotFoundError()))
