"""Another host's files, through one `ssh HOST sh`.

The host is the only user text on ssh's command line, and follows `--`. Paths travel quoted on
the shell's standard input. The host needs a POSIX shell, find, stat, tail and head; nothing is
written there, and the shell ends when its input does.
"""

import errno
import os
import re
import shlex
import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterator

from etcdtui.errors import UserError
from etcdtui.sources.disk import FileInfo, FoundFiles, Gone, Run

HOST = re.compile(r"(?:\w[\w.@-]*@)?(?:\w[\w.-]*|\[[0-9a-fA-F:.]+\])")
# Not ionice's idle class: on a saturated disk, our reads would never be served.
_GENTLE_SHELL = (
    "sh -c 'ionice -c 2 -n 7 -p $$ >/dev/null 2>&1; "
    "nice -n 15 true 2>/dev/null && exec nice -n 15 sh; exec sh'"
)
_REFUSAL = re.compile(
    r"Permission denied[ ,.]|Host key verification failed|authentication failures|^sudo:", re.M
)
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 30
_TRIES = 5  # of a command that a rotation got in the way of


def _glob(pattern: str) -> str:
    """Quote a pattern for a shell, except for its * and ?."""
    return "".join(p if p in "*?" else shlex.quote(p) for p in re.split(r"([*?])", pattern))


def _timeouts(target: str, may_prompt: bool) -> list[str]:
    """Return ssh's timeout options. Without them it waits minutes, or for ever, for a dead host."""
    command = ["ssh", "-G", "--", target]
    settings = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    options = []
    # Only where the user has set nothing. A jump host may prompt, which takes any time.
    may_wait = may_prompt and re.search(rb"\nproxy(jump|command) ", settings)
    if b"\nconnecttimeout none" in settings and not may_wait:
        options += ["-o", "ConnectTimeout=10"]
    if b"\nserveraliveinterval 0" in settings:
        options += ["-o", "ServerAliveInterval=15"]
    return options


def _listen(ssh: subprocess.Popen[bytes], complaints: deque[bytes]) -> None:
    assert ssh.stderr
    with ssh.stderr:
        complaints.extend(ssh.stderr)


class SshDisk:
    poll_s = 0.5

    def __init__(self, host: str, sudo: bool) -> None:
        """Connect, letting ssh prompt on the terminal."""
        self.host, self._sudo = host, sudo
        self._mark = os.urandom(16).hex().encode()
        self._wait_s = _FIRST_WAIT_S
        try:
            self._connect(may_prompt=True)
        except ConnectionError as error:
            sudo_refused = sudo and "sudo" in str(error)
            remedy = "--sudo needs sudo without a password" if sudo_refused else f"try: ssh {host}"
            raise UserError(f"{error}; {remedy}") from None

    def _connect(self, may_prompt: bool) -> None:
        self._complaints: deque[bytes] = deque(maxlen=3)
        self._rest = b""
        self._answer: Iterator[bytes] = iter(())
        target = self.host.replace("[", "").replace("]", "")
        shell = f"sudo -n {_GENTLE_SHELL}" if self._sudo else _GENTLE_SHELL
        # A jump host's ssh doesn't inherit BatchMode, so it gets no terminal or dialog to ask in.
        batch = [] if may_prompt else ["-o", "BatchMode=yes"]
        mute = {} if may_prompt else {"SSH_ASKPASS_REQUIRE": "never", "SSH_ASKPASS": "false"}
        try:
            self._ssh = subprocess.Popen(
                ["ssh", "-T", "-C", *batch, *_timeouts(target, may_prompt), "--", target, shell],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | mute,
                start_new_session=not may_prompt,
            )
        except FileNotFoundError:
            raise UserError("ssh is not installed; install it, or copy the logs here") from None
        self._listener = threading.Thread(
            target=_listen, args=(self._ssh, self._complaints), daemon=True
        )
        self._listener.start()
        self._connected_s = 0.0
        self._ask("LC_ALL=C; export LC_ALL")  # also swallows what a login script prints
        self._connected_s = time.monotonic()

    def reconnect(self) -> None:
        # A connection that drops as soon as it is made earns no quick retry.
        if self._connected_s and time.monotonic() - self._connected_s > _LONGEST_WAIT_S:
            self._wait_s = _FIRST_WAIT_S
        time.sleep(self._wait_s)
        self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)
        try:
            self._connect(may_prompt=False)
        except ConnectionError:
            said = [line.decode(errors="replace").strip() for line in self._complaints.copy()]
            if refusals := list(filter(_REFUSAL.search, said)):
                raise UserError(refusals[-1]) from None
            raise

    def _send(self, script: str) -> Iterator[bytes]:
        for _ in self._answer:  # an answer that its reader gave up on
            pass
        self._answer = self._exchange(script)
        return self._answer

    def _ask(self, script: str) -> bytes:
        return b"".join(self._send(script))

    def _exchange(self, script: str) -> Iterator[bytes]:
        assert self._ssh.stdin and self._ssh.stdout
        if self._ssh.stdin.closed:
            raise self._lost()
        request = os.fsencode(f"{{ {script}\n}} </dev/null; printf %s ") + self._mark + b"\n"
        try:
            os.write(self._ssh.stdin.fileno(), request)
        except BrokenPipeError:
            raise self._lost() from None
        while self._mark not in self._rest:
            keep = len(self._mark)
            ready, self._rest = self._rest[:-keep], self._rest[-keep:]
            if ready:
                yield ready
            if not (more := os.read(self._ssh.stdout.fileno(), 1 << 20)):
                raise self._lost()
            self._rest += more
        last, _, self._rest = self._rest.partition(self._mark)
        yield last

    def _lost(self) -> ConnectionError:
        assert self._ssh.stdin and self._ssh.stdout
        self._listener.join(1)
        self._ssh.kill()
        self._ssh.wait()
        self._ssh.stdin.close()
        self._ssh.stdout.close()
        said = self._complaints[-1].decode(errors="replace").strip() if self._complaints else ""
        return ConnectionError(said or "ssh ended")

    def list(self, pattern: str, deep: bool = True) -> FoundFiles:
        if not pattern.startswith(("/", "./")):
            pattern = "./" + pattern  # never an option to find
        # What is below a closed folder seems not to exist, but ls says why.
        outer = " ".join(_glob(os.path.dirname(p)) for p in (pattern, pattern.split("*")[0]))
        script = (
            f"find -L {_glob(pattern)} {'' if deep else '-maxdepth 0'} -type f "
            f"-exec stat -L -c '%d %i %s %Y %n' {{}} + 2>&1 || ls {outer} 2>&1 >/dev/null"
        )
        for _ in range(_TRIES):
            # stat misses a file that was renamed after find saw it.
            if not re.search(rb"(?m)^stat: .*No such file", answer := self._ask(script)):
                break
        listing = FoundFiles([], [])
        for line in answer.decode(errors="surrogateescape").split("\n"):
            if found := re.fullmatch(r"(\d+) (\d+) (\d+) (\d+) (.+)", line):
                device, inode, size, modified_s = map(int, found.groups()[:4])
                path = found[5].removeprefix("./")
                listing.files.append(FileInfo(path, (device, inode), size, modified_s))
            elif denied := re.search(r"'?([/.][^']*)'?: Permission denied", line):
                is_repeat = line.startswith("ls:") and listing.denied  # find has named it already
                if not is_repeat:
                    listing.denied.append(denied[1])
        return listing

    def read(self, entry: FileInfo, offset: int, size: int) -> bytes:
        path = shlex.quote(entry.path if entry.path.startswith("/") else "./" + entry.path)
        same = f'[ "$(stat -L -c %i "$f" 2>/dev/null)" = {entry.inode[1]} ]'
        # Any step may find the file renamed, so each outcome counts only if it then still is "$f".
        script = (
            f"f={path}; {same} || "
            f'f=$(find "${{f%/*}}/" -maxdepth 1 -inum {entry.inode[1]} 2>/dev/null | head -n 1); '
            f'if [ -z "$f" ]; then printf 0; elif [ -r "$f" ]; then '
            f'{{ e=$({{ tail -c +{offset + 1} "$f" | head -c {size} >&3; }} 2>&1); }} 3>&1; '
            f'case $e in *"Input/output"* | *"I/O error"*) e=E;; *) e=+;; esac; '
            f'{same} && printf $e || printf "?"; else {same} && printf ! || printf "?"; fi'
        )
        for _ in range(_TRIES):
            answer = self._ask(script)
            if answer.endswith(b"+"):
                return answer[:-1]
            if answer.endswith(b"E"):
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            if answer == b"!":
                raise OSError(errno.EIO, "permission denied; add --sudo")
            if answer == b"0":
                break
        raise Gone

    def release(self, entry: FileInfo) -> None:
        """Nothing stays open on the host."""

    def run(self, command: tuple[str, ...]) -> Run:
        def output() -> Iterator[bytes]:
            script = f"{{ errors=$({shlex.join(command)} 2>&1 >&3); status=$?; }} 3>&1"
            yield from self._send(script)
            outcome = self._ask('printf "%s %s" "$status" "$errors"').decode(errors="replace")
            status, _, run.errors = outcome.partition(" ")
            run.status = int(status)

        run = Run(output())
        return run
