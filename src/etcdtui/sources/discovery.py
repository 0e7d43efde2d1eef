"""Finding etcd's logs on a host, and what else there tells of its member."""

from collections.abc import Sequence
from itertools import chain

from etcdtui.sources.disk import Disk
from etcdtui.sources.events import Notice, Origin, Source, Trouble, explain
from etcdtui.sources.files import Files
from etcdtui.sources.following.cursors import Followed
from etcdtui.sources.following.follow import Part, follow
from etcdtui.sources.journal import UNITS, Journal
from etcdtui.sources.options import Reading
from etcdtui.sources.status.host import Manifest, host_status, saved_logs_folder
from etcdtui.sources.status.live import LiveFile
from etcdtui.sources.status.scraper import Repeated, scrape_targets, target_of
from etcdtui.sources.status.settings import LoggedSettings
from etcdtui.sources.witnesses import WITNESS_PATHS, journal_witnesses

# kubeadm and RKE2, then OpenShift.
POD_FOLDERS = (
    "/var/log/pods/kube-system_etcd-*/etcd",
    "/var/log/pods/openshift-etcd_etcd-*/etcd",
)
_LOOK_AGAIN_S = 60


def read_files(parts: Sequence[Files], disk: Disk, reading: Reading) -> Source:
    """Read files that the user named. They may be the logs of several members."""
    events: Source = chain.from_iterable(part.read(reading.follow) for part in parts)
    followed: list[Part] = [*parts]
    if reading.with_metrics:
        events = _then_scrape_each(events, disk, followed)
    return follow(events, followed, disk) if reading.follow else events


def _then_scrape_each(events: Source, disk: Disk, followed: list[Part]) -> Source:
    settings = LoggedSettings()
    yield from settings.noting(events)
    named = [target_of(own, log.origin, log.path, False) for log, own in settings.by_log.items()]
    yield from scrape_targets(disk, named, followed)


def discover(disk: Disk, origin: Origin, reading: Reading) -> Source:
    """Read the logs of the member on this host, from its pod's folder or else the journal."""
    manifest = Manifest(disk) if reading.with_witnesses else None
    patterns = [*POD_FOLDERS]
    if manifest and manifest.is_set_aside and (saved := saved_logs_folder(disk)):
        patterns.insert(0, saved)
    folders = [Files(Followed(disk), pattern, origin, reading) for pattern in patterns]
    parts: list[Part]
    if parts := [files for files in folders if files.entries]:
        logs: Source = chain.from_iterable(files.read(reading.follow) for files in folders)
    else:
        journal = Journal(disk, origin, reading.since_s)
        entries = journal.read(reading.follow)
        first = next(entries, None)
        if first and journal.found:
            parts, logs = [journal], chain([first], entries)
        elif manifest and manifest.flags and not any(files.denied for files in folders):
            text = f"etcd has a manifest, and no log in {POD_FOLDERS[0]}"
            parts, logs = [*folders], iter([Notice(Trouble.NOTE, disk.host, text)])
        else:
            yield _nothing_found(disk, journal, folders)
            return
    if manifest:
        logs = _then_look_around(logs, disk, origin, reading, parts)
    yield from follow(logs, parts, disk) if reading.follow else logs


def _nothing_found(disk: Disk, journal: Journal, folders: list[Files]) -> Notice:
    places = f"{', '.join(POD_FOLDERS)} or the journal of {', '.join(UNITS)}"
    remedy = "name a file, a folder or HOST:PATH"
    if journal.denied or any(files.denied for files in folders):
        remedy = explain(PermissionError(), remote=bool(disk.host))
    if journal.failure:
        places = f"{', '.join(POD_FOLDERS)}, and {journal.failure}"
    return Notice(Trouble.FAILED, disk.host, f"no etcd logs in {places}: {remedy}")


def _then_look_around(
    logs: Source, disk: Disk, origin: Origin, reading: Reading, followed: list[Part]
) -> Source:
    """Yield the logs, and then the host's status, the member's metrics and the witnesses."""
    settings = LoggedSettings()
    yield from settings.noting(logs)
    manifest = Manifest(disk)
    file = LiveFile(f"{disk.host}:{manifest.path or 'host'}".removeprefix(":"), origin)

    def look() -> Source:
        status = host_status(disk, Manifest(disk), settings.latest, settings.last_path)
        return file.add_status(status)

    yield from look()
    if reading.with_metrics:
        target = target_of(settings.latest | manifest.flags, origin, settings.last_path, True)
        yield from scrape_targets(disk, [target], followed)
        followed.append(Repeated(look, _LOOK_AGAIN_S))
    yield from _witnesses(disk, origin, reading)


def _witnesses(disk: Disk, origin: Origin, reading: Reading) -> Source:
    """Read other programs' logs. One that is missing is no failure: nobody named it."""
    for path in WITNESS_PATHS:
        events = Files(Followed(disk), path, origin, reading).read(follow=False)
        yield from (event for event in events if not isinstance(event, Notice))
    yield from journal_witnesses(disk, origin, reading.since_s)
