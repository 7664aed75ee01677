"""What a command can reach and use."""

import socket
import venv
from contextlib import suppress

import psutil
import pytest

from tailplane.sandbox.limits import MIB, Limits
from tailplane.sandbox.run import Project, run
from tailplane.working_copy import WorkingCopy
from tests.support.waiting import until

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("sandbox")]


@pytest.fixture
def shell(shop):
    with WorkingCopy(shop, "HEAD") as working_copy:
        working_copy.write("src/tax.py", b"RATE = 2\n")

        def shell(script, private=(), sandboxed=True, check=lambda: None, **limits):
            project = Project(working_copy.checkout(), shop, private)
            return run(project, script, limits=Limits(**{"seconds": 30} | limits), sandboxed=sandboxed, check=check)

        shell.working_copy = working_copy
        yield shell


def put(file, text="walnut\n"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


@pytest.mark.parametrize("sandboxed", [True, False])
def test_an_editable_install_imports_the_working_copy(shop, shell, sandboxed, monkeypatch):
    venv.create(shop / ".venv", symlinks=True)
    put(next(shop.glob(".venv/lib/*/site-packages")) / "shop.pth", f"{shop / 'src'}\n")
    monkeypatch.setenv("SHOP_KEY", "walnut")

    done = shell("python -c 'import os, tax; print(tax.RATE, os.getenv(\"SHOP_KEY\"))'", sandboxed=sandboxed)

    assert done.output == b"2 None\n"
    assert shell.working_copy.absorb() == ()


@pytest.mark.parametrize(
    ("environment", "link"),
    [("shop/.venv", "{}"), ("active", "{}/\r"), ("active", 'import site; site.addsitedir("{}")')],
)
def test_borrowed_packages_are_there_and_no_other_linked_folder_is(shell, tmp_path, monkeypatch, environment, link):
    def packages(name):
        venv.create(tmp_path / name, symlinks=True)
        return next((tmp_path / name).glob("lib/*/site-packages"))

    lent, unused, plain = packages("lender"), packages("unused"), tmp_path / "plain/lib/python3/site-packages"
    put(lent / "lent.py", "print('lent')\n")
    for file in (lent / ".env", tmp_path / "lender/pip.conf", unused / "a.py", plain / "a.py", tmp_path / "lib/a.py"):
        put(file)
    put(packages(environment) / "links.pth", f"# {unused}\n{plain}\n{tmp_path / 'lib'}\n{link.format(lent)}\n")
    monkeypatch.setenv("PATH", str(tmp_path / "active/bin"), prepend=":")

    done = shell(f"python -m lent; grep -rl walnut {tmp_path} --exclude-dir=vault")

    assert done.output == b"lent\n"


@pytest.mark.parametrize("package", ["left-pad", "vitest"])
def test_nested_dependencies_are_there_and_cannot_be_changed(shop, shell, package):
    put(installed := shop / "web/node_modules" / package / "index.js", "installed\n")
    inside = installed.relative_to(shop)

    done = shell(f"cat {inside}; echo changed > {inside}; mkdir web/node_modules/.vite-temp && echo made")

    assert done.output.startswith(b"installed\n")
    assert (b"made" in done.output) == (package == "vitest")
    assert installed.read_text() == "installed\n"
    assert [path.name for path in installed.parent.parent.iterdir()] == [package]


def test_toolchains_under_the_home_folder_run_without_the_credentials_beside_them(shell, tmp_path, monkeypatch):
    home = tmp_path / "user"
    node = home / ".nvm/versions/node/v22"
    for name in (".cargo/credentials.toml", ".npmrc", "go/pkg/mod/cache/vcs/config", f"{node}/etc/npmrc"):
        put(home / name)
    put(node / "include/node/node.h", "")
    put(node / "lib/node_modules/npm/cli.js", "#!/bin/sh\necho npm\n")
    put(node / "bin/node", "#!/bin/sh\necho node\n")
    (node / "bin/npm").symlink_to("../lib/node_modules/npm/cli.js")
    put(home / ".cargo/bin/cargo", "#!/bin/sh\necho cargo\n")
    put(home / "go/pkg/mod/module.go", "module\n")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{node}/bin:{home}/.cargo/bin", prepend=":")
    for name in ("CARGO_HOME", "GOPATH", "GOMODCACHE"):
        monkeypatch.delenv(name, raising=False)

    done = shell(f"node; npm; cargo; cat $GOMODCACHE/module.go; grep -r walnut {home}")

    assert done.output == b"node\nnpm\ncargo\nmodule\n"


def test_a_private_folder_and_a_socket_do_not_show_inside_what_is_shared(shop, shell, monkeypatch):
    put(shop / "node_modules/state/record")
    monkeypatch.chdir(shop)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(shop / "node_modules/s"))
        server.listen()

        done = shell(
            "grep -rs walnut .; test -S node_modules/s; echo $?", private=(shop / "node_modules/state", shop / "vault")
        )

    assert done.output == b"1\n"


@pytest.mark.parametrize(
    ("script", "limits", "said"),
    [
        ("sleep 30", {"seconds": 0.2}, "0 s"),
        ("for n in 1 2 3 4 5 6 7 8 9; do sleep 30 & done; wait", {"processes": 8}, "8 processes"),
        ("{ head -c 80000000 /dev/zero; sleep 30; } | tail", {"memory": 40 * MIB}, "40 MiB of memory"),
        ("for f in a /tmp/b ~/c; do head -c 900000 /dev/zero > $f; done", {"disk": 2 * MIB}, "2 MiB of disk"),
        ("yes", {"output": MIB}, "1 MiB of output"),
    ],
)
def test_a_run_is_stopped_at_each_limit(shell, script, limits, said):
    done = shell(script, **limits)

    assert (done.passed, done.exceeded) == (False, said)


def test_a_long_output_keeps_whole_lines_from_both_ends(shell):
    lines = shell("seq 100000", kept=40).output.decode().splitlines()

    assert lines == [*"123456789", "[588,858 bytes left out]", "99998", "99999", "100000"]


@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_stop_kills_all_that_the_command_started(shell, sandboxed):
    started = []

    def stop_once_started():
        started[:] = [one for one in psutil.Process().children(recursive=True) if one.name() == "sleep"]
        if len(started) == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        shell("setsid sleep 30 & sleep 30", sandboxed=sandboxed, check=stop_once_started)

    def is_dead(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    # Sooner than they would end by themselves.
    assert until(lambda: all(map(is_dead, started)), "them to die", seconds=15)
