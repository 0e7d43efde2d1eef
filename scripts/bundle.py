"""Build dist/etcdtui-VERSION-linux-ARCH.tar.gz, for hosts that have no Python.

The folder holds a pruned conda-forge Python, the pinned wheels as bytecode, and a launcher.
It runs where it lies: nothing is unpacked or compiled at start, since that disk may be etcd's.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ARCH = platform.machine()
PYTHON = "3.12"
GLIBC = (2, 28)
GLIBC_NAME = ".".join(map(str, GLIBC))
GLIBC_LIBRARY = re.compile(r"(ld-linux[\w-]*|lib(c|m|dl|rt|util|pthread))\.so\.\d")

STDLIB = f"lib/python{PYTHON}"
PACKAGES = f"{STDLIB}/site-packages"
# Named for ps and top. Its RPATH, $ORIGIN/../lib, also serves every extension that it loads,
# so there is no LD_LIBRARY_PATH for ssh and journalctl to inherit.
INTERPRETER = "libexec/etcdtui"

LAUNCHER = f"""\
#!/bin/sh
self=$0
[ -L "$self" ] && self=$(readlink -f -- "$self")
case $self in /*) ;; *) self=./$self ;; esac
if [ ! -e "${{self%/*}}/{INTERPRETER}" ]; then
    echo "etcdtui: this file needs the rest of its folder; link to it instead of copying it" >&2
    exit 2
fi
exec "${{self%/*}}/{INTERPRETER}" -I -B -m etcdtui "$@"
"""

UNUSED = {
    STDLIB: """
        site-packages config-* test ensurepip idlelib lib2to3 tkinter turtle* pydoc_data venv
        sqlite3 curses dbm unittest xmlrpc __phello__ *.orig _sysconfigdata_*conda*
    """,
    # Each of these would bring a library along. _ssl stays, since prometheus_client imports it.
    f"{STDLIB}/lib-dynload": """
        _sqlite3.* _tkinter.* _curses* readline.* nis.* _crypt.* _uuid.*
        pyexpat.* _elementtree.* *_test* _xx* xx* audioop.* ossaudiodev.*
    """,
    PACKAGES: """
        bin */direct_url.json **/*.pyi **/*.pxd **/*.h **/*.c **/*.a numpy/**/tests
        numpy/f2py numpy/random numpy/testing Crypto/SelfTest Crypto/PublicKey Crypto/Math
    """,
}

# Imports everything that the commands load only on demand, then names the files in memory.
PROBE = """
import importlib, os, pkgutil, zoneinfo
import bz2, lzma, etcdtui, prometheus_client.parser, rapidfuzz, re2, stream_unzip
for module in pkgutil.walk_packages(etcdtui.__path__, "etcdtui."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
assert os.path.exists(etcdtui.__path__[0] + "/ui/app.tcss")
zoneinfo.reset_tzpath([])
zoneinfo.ZoneInfo("Europe/Berlin")
print(open("/proc/self/maps").read())
"""


def run(*command: str | Path, **variables: str) -> str:
    environment = os.environ | {"LC_ALL": "C"} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}bundle: {Path(command[0]).name} failed")
    return done.stdout


def find_conda() -> str:
    for name in ("micromamba", "mamba", "conda"):
        if path := shutil.which(name):
            return path
    sys.exit("bundle: needs micromamba, mamba or conda on PATH, to get a Python for old hosts")


def prune(bundle: Path, folder: str) -> None:
    for pattern in (*UNUSED[folder].split(), "**/__pycache__"):
        for path in list((bundle / folder).glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def add_python(prefix: Path, bundle: Path) -> None:
    shutil.copytree(prefix / STDLIB, bundle / STDLIB)
    prune(bundle, STDLIB)
    prune(bundle, f"{STDLIB}/lib-dynload")
    interpreter = bundle / INTERPRETER
    interpreter.parent.mkdir()
    shutil.copy(prefix / f"bin/python{PYTHON}", interpreter)
    # A ._pth file is the whole of sys.path, whatever PYTHONPATH, PYTHONHOME and the user's
    # site-packages say.
    folders = (STDLIB, f"{STDLIB}/lib-dynload", PACKAGES)
    interpreter.with_suffix("._pth").write_text("".join(f"../{name}\n" for name in folders))
    # zoneinfo looks under the prefix, which must not be a temporary folder that anyone can
    # make. So it tries the host's zones, and then a package named tzdata.
    for settings in (bundle / STDLIB).glob("_sysconfigdata_*.py"):
        settings.write_text(settings.read_text().replace(str(prefix), "/usr"))
    shutil.copytree(prefix / "share/zoneinfo", bundle / PACKAGES / "tzdata/zoneinfo")


def add_packages(python: Path, bundle: Path) -> None:
    # pip takes each tag literally, so all the older ones are listed too.
    tags = [f"manylinux_2_{minor}" for minor in range(GLIBC[1], 4, -1)] + ["manylinux2014"]
    options = [f"--platform={tag}_{ARCH}" for tag in tags]
    options += ["--only-binary=:all:", "--no-compile", f"--target={bundle / PACKAGES}"]
    run(python, "-I", "-m", "pip", "install", *options, "-c", ROOT / "constraints.txt", ROOT)
    prune(bundle, PACKAGES)


def binaries(bundle: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return [path for path in sorted(bundle.rglob("*")) if path.is_file() and is_elf(path)]


def needed(binary: Path) -> list[str]:
    """The libraries that it links to, apart from glibc's."""
    names = re.findall(r"\(NEEDED\).*\[(.+)\]", run("readelf", "--dynamic", binary))
    return [name for name in names if not GLIBC_LIBRARY.fullmatch(name)]


def add_libraries(prefix: Path, bundle: Path) -> None:
    pending = binaries(bundle)
    while pending:
        for name in needed(pending.pop()):
            source, target = prefix / "lib" / name, bundle / "lib" / name
            if source.exists() and not target.exists():
                shutil.copy(source, target)
                pending.append(target)


def add_licences(prefix: Path, bundle: Path) -> None:
    """Those of the conda packages that are used. Wheels keep theirs in .dist-info."""
    for record in (prefix / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        name, files = package["name"], package["files"]
        used = any((bundle / file).exists() for file in files if ".so" in file)
        if not used and name != "tzdata":
            continue
        folder = bundle / "licences" / f"{name}-{package['version']}"
        folder.mkdir(parents=True)
        (folder / "SPDX").write_text(f"{package['license']}\n")
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if texts.is_dir():
            shutil.copytree(texts, folder, dirs_exist_ok=True)
        for file in files:
            if file.startswith("share/licenses/"):
                shutil.copy(prefix / file, folder)


def shrink(python: Path, bundle: Path) -> None:
    # strip can corrupt what auditwheel has patched, which is whatever mentions a .libs folder.
    for binary in binaries(bundle):
        if ".libs" not in binary.parent.name + run("readelf", "--dynamic", binary):
            run("strip", "--strip-unneeded", binary)
    # With no source beside it, bytecode can't go stale when a copy changes the files' times.
    run(python, "-I", "-m", "compileall", "-q", "-b", "-j0", "-s", bundle, bundle / STDLIB)
    for source in list(bundle.rglob("*.py")):
        source.unlink()


def unportable(bundle: Path) -> list[str]:
    """Every reason why a binary would not load on a host with only the oldest glibc."""
    found, problems = binaries(bundle), []
    bundled = {binary.name for binary in found}
    for binary in found:
        wants = [name for name in needed(binary) if name not in bundled]
        versions = run("readelf", "--version-info", binary).partition("Version needs")[2]
        for version in sorted(set(re.findall(r"Name: GLIBC_(\S+)", versions))):
            # One without a number, such as ABI_DT_RELR, is newer or private.
            if not version[0].isdigit() or tuple(map(int, version.split(".")))[:2] > GLIBC:
                wants.append(f"GLIBC_{version}")
        problems += [f"{binary.relative_to(bundle)} needs {name}" for name in wants]
    return problems


def check(bundle: Path) -> None:
    problems = unportable(bundle)
    # Without the variable, rapidfuzz would silently fall back to pure Python.
    maps = run(bundle / INTERPRETER, "-I", "-B", "-c", PROBE, RAPIDFUZZ_IMPLEMENTATION="cpp")
    for path in map(Path, sorted(set(re.findall(r"/.*\.so[.\d]*$", maps, re.MULTILINE)))):
        # Before 2.34, glibc's files were named like libc-2.28.so.
        is_glibc = GLIBC_LIBRARY.fullmatch(path.name) or re.search(r"-2\.\d+\.so$", path.name)
        if not is_glibc and not path.is_relative_to(bundle):
            problems.append(f"{path} is loaded from this host")
    if problems:
        sys.exit("\n  ".join([f"bundle: it would need more than glibc {GLIBC_NAME}:", *problems]))
    run(bundle / "etcdtui", "report", "--demo")


def pack(bundle: Path, name: str) -> Path:
    def for_anyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        member.mtime = int(member.mtime)  # a fraction costs each file an extra header
        return member

    archive = ROOT / "dist" / f"{name}.tar.gz"
    archive.parent.mkdir(exist_ok=True)
    partial = archive.with_suffix(".partial")
    with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
        tar.add(bundle, name, filter=for_anyone)
    return partial.replace(archive)


def main() -> None:
    if sys.platform != "linux":
        sys.exit("bundle: build it on Linux, on the same architecture as the hosts")
    conda = find_conda()
    if not (shutil.which("readelf") and shutil.which("strip")):
        sys.exit("bundle: needs readelf and strip on PATH; install binutils")
    with tempfile.TemporaryDirectory(prefix="etcdtui-bundle-") as scratch:
        prefix, bundle = Path(scratch).resolve() / "conda", Path(scratch).resolve() / "bundle"
        python = prefix / "bin/python"

        print(f"Getting Python {PYTHON} from conda-forge", flush=True)
        options = ("--yes", "--quiet", "--override-channels", "--channel=conda-forge")
        wanted = (f"python={PYTHON}", "pip", "libstdcxx", "tzdata")
        run(conda, "create", *options, "--prefix", prefix, *wanted, CONDA_OVERRIDE_GLIBC=GLIBC_NAME)
        add_python(prefix, bundle)

        print("Installing etcdtui and the pinned wheels", flush=True)
        add_packages(python, bundle)
        add_libraries(prefix, bundle)
        add_licences(prefix, bundle)
        (bundle / "etcdtui").write_text(LAUNCHER)
        (bundle / "etcdtui").chmod(0o755)

        print("Compiling, checking and packing", flush=True)
        shrink(python, bundle)
        check(bundle)
        version = run(bundle / "etcdtui", "--version").split()[-1]
        archive = pack(bundle, f"etcdtui-{version}-linux-{ARCH}")
    print(f"{archive.relative_to(ROOT)}: {archive.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
