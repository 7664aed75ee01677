"""A red build whose cause is one source hunk among a dozen commits, with its passing log."""

from tests.support.forges.git_folder import GitFolder

GUILTY = "+    return round(x, 1)"
UNSUMMARISED = "+Step number 31 of docs/page10.md"


def red_shop(folder):
    """Returns the failing log, the repository, the base and the passing log."""
    shop = GitFolder(folder / "red-shop")

    def money(rate, places):
        helpers = "".join(f"def helper_{n}(x):\n    return x + {1 if n % 4 else rate}\n\n\n" for n in range(200))
        return {"shop/money.py": f"{helpers}def round_cents(x):\n    return round(x, {places})\n"}

    base = shop.commit("Start", money(1, 2))
    for n in range(11):
        if n == 2:
            shop.commit("Simplify rounding", money(2, 1))
        path = [f".github/workflows/w{n}.yml", f"docs/page{n}.md", f"admin/report{n}.py"][n % 3]
        shop.commit(f"Add {path}", {path: "".join(f"Step number {step} of {path}\n" for step in range(40))})

    def log(name, rates, *ending):
        lines = [
            "[command]/usr/bin/git init /home/runner/work/shop/shop",
            f"Successfully installed rates-{rates} six-1.16.0",
            *(f"tests/test_cart.py::test_whole[{n}] PASSED [ 50%]" for n in range(40)),
            *ending,
        ]
        (folder / name).write_text("\n".join(lines) + "\n")
        return folder / name

    red = log(
        "red.log",
        "2.1.0",
        "=================== FAILURES ===================",
        "___________________ test_cents ___________________",
        "    def test_cents():",
        ">       assert total([1.25, 1.01]) == 2.26",
        "E       assert 2.3 == 2.26",
        "tests/test_cart.py:7: AssertionError",
        "=========== short test summary info ===========",
        "FAILED tests/test_cart.py::test_cents - assert 2.3 == 2.26",
        "=========== 1 failed, 40 passed in 1.97s ===========",
    )
    return red, shop.path, base, log("green.log", "2.0.1", "=========== 41 passed in 1.90s ===========")
