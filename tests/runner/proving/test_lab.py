from tests.support.lab import PYTEST, run

TEST = "import shop\n\ndef test_rate():\n    assert shop.RATE == 1\n"


def test_an_editable_install_imports_the_tree_under_test(bench, where):
    (bench.venv(with_pytest=True) / "shop.pth").write_text(f"{bench.root}/src\n")
    base = bench.commit({"src/shop.py": "RATE = 1\n", "test_it.py": TEST})
    head = bench.commit({"src/shop.py": "RATE = 2\n"})

    with bench.lab(PYTEST, where) as lab:
        assert [run(lab, commit).outcome.result for commit in (head, base, head)] == ["failed", "passed", "failed"]
        assert not lab.doubts
