"""Compressed files and support bundles, whole and cut off."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
from collections import Counter

import pytest
from support import DEMO, as_json, run, zap
from test_sources import API_SERVER, cri, lines, messages, printed, said, write

from etcdtui.index.storage.store import zstd

LOGS = {name: (DEMO / f"{name}.log").read_text() for name in ("cp-1", "cp-2")}
PROXY = zap(0, "gRPC proxy server TLS", caller="etcdmain/grpc_proxy.go:200")


def tar_of(files):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as tar:
        for name, data in files.items():
            member, data = tarfile.TarInfo(name), data.encode() if isinstance(data, str) else data
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return out.getvalue()


def tgz_of(files):
    return gzip.compress(tar_of(files), 1)


def zip_of(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def must_gather(node, text):
    pod = f"must-gather/namespaces/openshift-etcd/pods/etcd-{node}"
    return {
        f"{pod}/etcd/etcd/logs/current.log": "".join(
            f"2026-12-25T12:00:00.000000000Z {line}\n" for line in text.splitlines()
        ),
        f"{pod}/etcd/etcd/logs/previous.log": "",
        f"{pod}/etcd-metrics/etcd-metrics/logs/current.log": PROXY,
        f"{pod}/etcd-{node}.yaml": "kind: Pod\n",
    }


def kind_export(node, text):
    return {
        f"{node}/pods/kube-system_etcd-{node}_0a1b/etcd/0.log": cri(text),
        f"{node}/containers/etcd-{node}_kube-system_etcd-{'a' * 64}.log": cri(text),
        f"{node}/pods/kube-system_kube-apiserver-{node}_0a1b/kube-apiserver/0.log": cri(API_SERVER),
    }


def sosreport(node, text):
    prefix = f"Dec 25 12:00:00 {node} etcd[7]: "
    return {
        f"sosreport-{node}/sos_commands/etcd/journalctl_--unit_etcd": "".join(
            f"{prefix}{line}\n" for line in text.splitlines()
        ),
        f"sosreport-{node}/var/lib/etcd/member/snap/db": bytes(range(256)) * 40,
    }


def rke2_bundle(node, text):
    inner = {
        f"{node}/logs/": "",
        f"{node}/logs/etcd/0.log.gz": gzip.compress(cri(text).encode()),
        f"{node}/logs/api.log": API_SERVER,
    }
    return {f"supportbundle/nodes/{node}.zip": zip_of(inner)}


@pytest.mark.parametrize(
    ("layout", "pack"),
    [
        (must_gather, tgz_of),
        (must_gather, None),
        (kind_export, None),
        (kind_export, tar_of),
        (sosreport, lambda files: lzma.compress(tar_of(files), preset=0)),
        (rke2_bundle, zip_of),
    ],
)
def test_a_bundle_gives_its_etcd_logs_and_nothing_is_extracted(tmp_path, layout, pack):
    files = {path: data for node, text in LOGS.items() for path, data in layout(node, text).items()}
    for path, data in ({"": pack(files)} if pack else files).items():
        write(tmp_path / "bundle" / path, data)
    before = sorted(tmp_path.rglob("*"))
    done = run("logs", "bundle", "--json", cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert done.returncode == 0 and "passed over" in done.stderr and "corrupt" not in done.stderr
    assert Counter(record["node"] for record in printed(done)) == {
        node: text.count("\n") for node, text in LOGS.items()
    }
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress, lzma.compress, bz2.compress])
def test_compression_is_known_by_content_and_may_be_joined_by_cat(tmp_path, pack):
    path = write(tmp_path / "a.log", pack(lines(0, 5).encode()) + pack(lines(5, 9).encode()))
    assert messages(as_json("logs", path)) == said(0, 9)


@pytest.mark.parametrize(
    ("pack", "count"),
    [
        (gzip.compress, 60),
        (lzma.compress, 60),
        (zstd.compress, 6000),  # it decodes whole blocks of 128 KiB
        (lambda data: tgz_of({"etcd.log": data}), 60),
        (lambda data: tar_of({"etcd.log": data}), 600),
        (lambda data: zip_of({"etcd.log": data}), 60),
    ],
    ids=["gz", "xz", "zst", "tar.gz", "tar", "zip"],
)
def test_a_cut_file_gives_what_could_be_read(tmp_path, pack, count):
    packed = pack(lines(0, count).encode())
    done = run("logs", write(tmp_path / "cut", packed[: len(packed) * 3 // 4]), "--json")
    whole = messages(printed(done))[:-1]
    assert done.returncode == 0 and done.stderr.count("truncated") == 1
    assert len(whole) > count // 4 and whole == said(0, len(whole))


def test_a_tar_cut_between_its_files_says_so():
    packed = tar_of({"a.log": lines(0, 2), "b.log": lines(2, 4)})
    done = run("logs", "--count", stdin=packed[:1100])
    assert done.stdout == "2\n" and "truncated" in done.stderr


def test_a_bad_member_costs_no_other():
    done = run(
        "logs", "--count", stdin=tgz_of({"a.gz": b"\x1f\x8b" + b"x" * 999, "b.log": lines(0, 2)})
    )
    assert done.stdout == "2\n" and "a.gz: truncated or corrupt" in done.stderr


def test_what_is_passed_over_may_compress_very_well():
    packed = tgz_of({"numbers": b"1\n" * (4 << 20), "etcd.log": lines(0, 2)})
    assert messages(
        as_json("logs", stdin=zip_of({"a.tgz": packed, "more": b"\n" * (8 << 20)}))
    ) == said(0, 2)


def test_a_zip_that_needs_a_password_says_what_to_do():
    packed = bytearray(zip_of({"etcd.log": lines(0, 2)}))
    packed[6] |= 1  # the flag for encryption
    done = run("logs", stdin=bytes(packed))
    assert done.returncode == 2 and "unzip it first" in done.stderr


def test_nesting_has_an_end():
    data = lines(0, 2)
    for _ in range(6):
        data = zip_of({"inner": data})
    done = run("logs", stdin=data)
    assert done.returncode == 2 and "nest" in done.stderr


NO_LOGS = {
    "sbom.yaml": "spec:\n    name: go.etcd.io/etcd/server/v3\n",
    "build.log": "2026-03-01T12:00:00Z stdout F downloading go.etcd.io/etcd/server/v3\n",
}


def stored(tmp_path, files, is_archive):
    if is_archive:
        return write(tmp_path / "bundle.tgz", tgz_of(files))
    for name, data in files.items():
        write(tmp_path / name, data)
    return tmp_path


@pytest.mark.parametrize("is_archive", [False, True])
def test_a_file_that_only_mentions_etcd_is_no_node_and_no_damage(tmp_path, is_archive):
    bundle = stored(tmp_path, {"a.log": lines(0, 3), **NO_LOGS}, is_archive)
    assert messages(as_json("logs", bundle)) == said(0, 3)
    report = as_json("report", bundle)
    assert len(report["nodes"]) == 1 and "only in part" not in report["verdict"]
    assert "sbom.yaml" in run("logs", "--verbose", bundle).stderr


def test_a_named_file_with_no_record_is_no_node_and_is_said_to_be_no_log(tmp_path):
    stored(tmp_path, {"a.log": lines(0, 3), **NO_LOGS}, is_archive=False)
    done = run("logs", "--json", *tmp_path.iterdir())
    assert messages(printed(done)) == said(0, 3)
    assert "sbom.yaml: has no etcd record in its 2 lines" in done.stderr
    assert "is it etcd's log?" in run("report", tmp_path / "sbom.yaml").stderr


@pytest.mark.parametrize("is_archive", [False, True])
@pytest.mark.parametrize(
    ("start", "encoding", "filler_kib"),
    [
        ('{\n    "kind": "NodeList",\n    "items": []\n}\n', "utf-16", 300),
        ("apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Node\n", "utf-8", 33 << 10),
        ("\n==> Audit <==\n", "utf-8", 300),
    ],
)
def test_a_dump_is_read_however_late_etcd_comes(tmp_path, start, encoding, filler_kib, is_archive):
    filler = "".join(f"({os.urandom(512).hex() * 16})\n" for _ in range(filler_kib // 16))
    heading = "==== START logs for container etcd of pod kube-system/etcd-oak ====\n"
    dump = (start + filler + heading + lines(0, 3)).encode(encoding)
    bundle = stored(tmp_path, {"ticket/all.txt": dump}, is_archive)
    assert messages(as_json("logs", bundle, "--level", "info")) == said(0, 3)
