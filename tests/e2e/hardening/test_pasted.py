"""Files with what comes along when text is copied from a web page."""

import pytest

from tailplane.settings import config_path
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('```toml\nmodel = "none"\n```\n', ":1: remove the Markdown fence"),
        ('# a\xa0note\nmodel =\xa0"none"\n', ":2: replace the no-break space"),
        ('redact = ["key\xa0[0-9]+"]\n', ":1: replace the no-break space"),
    ],
)
def test_pasted_settings_are_refused_with_the_cause(text, said):
    config_path().parent.mkdir()
    config_path().write_text(text, "utf-8")
    assert said in refusal("config", "show")


def test_a_value_that_could_not_be_read_back_is_not_saved():
    assert "no-break space" in refusal("config", "set", "redact", "key\xa0[0-9]+")
    assert not config_path().exists()


def test_a_known_failure_that_would_never_match_is_a_fault(tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "known-failures.yaml").write_text("failures:\n- pattern: no\xa0db\n  advice: Go.\n", "utf-8")
    checked = tailplane("rules", "check", tmp_path / "rules", code=2)
    assert "replace the no-break space" in checked.out + checked.err


def test_a_log_copied_from_a_page_reads_as_the_original(tmp_path):
    (tmp_path / "pasted.log").write_text(SHOP_LOG.read_text("utf-8").replace(" ", "\xa0"), "utf-8")

    assert as_json("window", tmp_path / "pasted.log") == as_json("window", SHOP_LOG)


def test_a_pasted_redact_flag_is_refused():
    assert "no-break space" in refusal("diagnose", SHOP_LOG, "--redact", "key\xa0[0-9]+")
