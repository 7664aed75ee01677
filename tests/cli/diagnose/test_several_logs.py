from tests.support.cli import SHOP_LOG, as_json, refusal

COMPILE = "src/main.c:3:5: error: 'total' undeclared (first use in this function)\nmake: *** [main] Error 1\n"


def test_each_of_several_logs_is_a_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unit.log").write_text(SHOP_LOG.read_text())
    (tmp_path / "build.log").write_text(COMPILE)

    def jobs(*sources):
        return {failure["job"] for failure in as_json("diagnose", *sources)["failures"]}

    assert jobs("unit.log", "build.log") == {"unit.log", "build.log"}
    assert jobs(".") == {"unit", "build"}
    assert "Only logs" in refusal("diagnose", "unit.log", "http://127.0.0.1/acme/shop/actions/runs/1")
