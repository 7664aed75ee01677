"""Compiled projects: a build is reused, and is never stale. Each edit keeps the file's size."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tailplane.logs.redaction import Redactor
from tailplane.runner.commands import WorkingCopyCommands
from tailplane.working_copy import WorkingCopy
from tests.support.lab import said

pytestmark = pytest.mark.service
FETCHED = Path(__file__).parents[3] / ".cache/toolchains/bin"
MAIN = '#include <stdio.h>\n#include "rate.h"\nint extra(void);\nint main() { printf("=%d\\n", RATE + extra()); }\n'


@pytest.fixture
def need(monkeypatch):
    path = os.environ["PATH"]

    def need(program):
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{path}:{FETCHED}")
        if not shutil.which(program):
            pytest.skip(f"Install {program}, or run .ci/fetch-toolchains.")

    return need


def test_make_reuses_only_the_same_trees_build_since_it_may_not_track_what_a_source_includes(need, bench, where):
    need("make")
    files = {"Makefile": "app: main.o extra.o\n\t$(CC) -o app $^\n", "main.c": MAIN, "rate.h": "#define RATE 10\n"}
    one = bench.commit({**files, "extra.c": '#include "part.c"\n', "part.c": "int extra(void) { return 1; }\n"})
    two = bench.commit({"part.c": "int extra(void) { return 2; }\n"})
    three = bench.commit({"rate.h": "#define RATE 20\n"})

    with bench.lab("make && ./app", where) as lab:
        outputs = [said(lab, commit) for commit in (one, two, one, three)]

    assert [output.split()[-1] for output in outputs] == ["=11", "=12", "=11", "=22"]
    assert [output.count(" -c ") for output in outputs] == [2, 2, 0, 2]


def test_cargo_reuses_each_trees_build_but_not_a_tests_files(need, bench, sandbox):
    need("cargo")
    manifest = {"Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n'}
    one, two = (bench.commit({**manifest, "src/main.rs": f'fn main() {{ println!("={n}"); }}'}) for n in (1, 2))

    with bench.lab("cargo build && target/debug/shop && mkdir target/tmp", "sandbox") as lab:
        outputs = [said(lab, commit) for commit in (one, two, one, two)]

    assert [output.split()[-1] for output in outputs] == ["=1", "=2", "=1", "=2"]
    assert ["Compiling" in output for output in outputs] == [True, True, False, False]


def test_cargo_runs_a_build_script_again_though_it_does_not_list_what_it_reads(need, bench, sandbox):
    need("cargo")
    script = """fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-env=RATE={}", std::fs::read_to_string("rate.txt").unwrap());
    }"""
    files = {"Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n', "build.rs": script}
    files["src/main.rs"] = 'fn main() { println!("={}", env!("RATE")); }'
    one, two = (bench.commit({**files, "rate.txt": rate}) for rate in "12")

    with bench.lab("cargo run", "sandbox") as lab:
        assert [said(lab, commit).split()[-1] for commit in (one, two)] == ["=1", "=2"]


def test_cmake_follows_a_header_and_an_option_that_it_would_have_cached(need, bench, sandbox):
    need("cmake")
    lists = 'project(s C)\nset(N %d CACHE STRING "")\nadd_definitions(-DN=${N})\nadd_executable(app main.c extra.c)\n'
    lists = f"cmake_minimum_required(VERSION 3.10)\n{lists}"
    files = {"CMakeLists.txt": lists % 1, "main.c": MAIN, "extra.c": "int extra(void) { return N; }\n"}
    one = bench.commit({**files, "rate.h": "#define RATE 10\n"})
    two = bench.commit({"rate.h": "#define RATE 20\n"})
    three = bench.commit({"CMakeLists.txt": lists % 2})

    with bench.lab("cmake -B build && cmake --build build && mkdir build/left && build/app", "sandbox") as lab:
        outputs = [said(lab, commit) for commit in (one, two, three)]

    assert [output.split()[-1] for output in outputs] == ["=11", "=21", "=22"]
    assert [output.count("Building C") for output in outputs] == [2, 1, 2]


def test_go_starts_with_the_standard_library_and_none_of_the_users_projects(need, bench, sandbox):
    need("go")
    main = 'package main\nimport "fmt"\nfunc main() { fmt.Println("%s") }\n'
    bench.write({"go.mod": "module private\n", "main.go": main % "walnut-plan"}, other := bench.folder / "other")
    subprocess.run(["go", "build"], cwd=other, check=True)
    one, two = (bench.commit({"go.mod": "module shop\n", "main.go": main % f"={n}"}) for n in (1, 2))

    with bench.lab('go build -v -buildvcs=false && ./shop; grep -rl walnut-plan "$GOCACHE"', "sandbox") as lab:
        assert [said(lab, commit).split() for commit in (one, two)] == [["shop", "=1"], ["shop", "=2"]]


def test_each_test_of_a_patch_starts_with_gos_standard_library_and_nothing_of_the_last_run(need, bench, sandbox):
    need("go")
    head = bench.commit({"go.mod": "module shop\n", "main.go": 'package main\nimport _ "fmt"\nfunc main() {}\n'})
    claim = SimpleNamespace(
        envelope=SimpleNamespace(loop=SimpleNamespace(budget=SimpleNamespace(wall_clock=300))),
        running=SimpleNamespace(unsandboxed=False),
    )
    files = SimpleNamespace(**dict.fromkeys(("is_ruled_out", "is_secret", "is_hidden"), lambda _: False))

    with WorkingCopy(bench.root, head) as copy, ExitStack() as lifetime:
        commands = WorkingCopyCommands(claim, copy, files, bench.root, Redactor(), lifetime)
        runs = [commands.run("go build -v -buildvcs=false", check=lambda: None) for _ in range(2)]

    assert [ran.output.split() for ran in runs] == [[b"shop"], [b"shop"]]


def test_the_users_own_command_gets_a_copy_of_their_go_cache(need, bench, monkeypatch):
    need("go")
    monkeypatch.setenv("GOCACHE", str(theirs := bench.folder / "go-build"))
    bench.write({"ab/ab12-d": "built before"}, theirs)
    head = bench.commit({"go.mod": "module shop\n", "shop.go": "package shop\n"})
    script = 'go build ./... && echo built; cat "$GOCACHE/ab/ab12-d"'

    with bench.lab(script, "own") as lab:
        assert said(lab, head).splitlines() == ["built", "built before"]

    assert [path.name for path in theirs.rglob("*")] == ["ab", "ab12-d"]


def test_the_sandbox_reads_mavens_and_gradles_caches_but_not_their_settings(bench, sandbox, monkeypatch):
    monkeypatch.setenv("HOME", str(home := bench.folder / "home"))
    monkeypatch.delenv("GRADLE_USER_HOME", raising=False)
    secrets = (".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties", ".gradle/init.d/a.gradle")
    caches = {".m2/repository/a.jar": "maven\n", ".gradle/caches/modules-2/b.jar": "gradle\n"}
    bench.write(caches | dict.fromkeys(secrets, "walnut\n"), home)
    head = bench.commit({})
    script = f"""
        cat ~/.m2/repository/a.jar "$GRADLE_RO_DEP_CACHE/modules-2/b.jar"; grep -Rs walnut ~ {home}
        touch ~/.m2/repository/new 2>/dev/null || echo read-only
    """

    with bench.lab(script, "sandbox") as lab:
        assert said(lab, head).split() == ["maven", "gradle", "read-only"]
