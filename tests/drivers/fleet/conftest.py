import re

import pytest

from tests.drivers.fleet.team import team_in
from tests.support.temporal import Temporal


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    """Shared, so a test that kills Temporal starts its own."""
    with Temporal(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture(scope="package")
def _standing_team(tmp_path_factory, temporal, postgresql):
    with team_in(tmp_path_factory.mktemp("team"), temporal, postgresql) as team:
        yield team


@pytest.fixture
def team(_standing_team, outside_any_checkout):
    """The server is shared, and a test's runners are its own."""
    yield _standing_team
    _standing_team.kill_runners()
    assert not re.search(r"Traceback|\wWarning:", _standing_team.log_of("server"))
