import os
import subprocess
import sys

import pytest

from tailplane.forges.registry import SERVICES, service_class
from tailplane.forges.service import Service


@pytest.mark.parametrize("name", SERVICES)
def test_each_row_is_a_complete_service_at_the_address_that_its_variable_gives(name, monkeypatch):
    monkeypatch.setenv(SERVICES[name].url_variables[0], "http://127.0.0.1:9")
    service = service_class(name).configured()
    assert isinstance(service, Service)
    assert service.host == "127.0.0.1:9"


@pytest.mark.parametrize("name", ["github", "gitlab"])
def test_only_the_service_in_use_is_imported(name):
    script = (
        "import sys, tailplane.forges.writing, tailplane.forges.items.addresses\n"
        "from tailplane.forges.registry import SERVICES, ci_service\n"
        "service = ci_service('127.0.0.1:9'); service.ci(); service.tracker()\n"
        "print(*(name for name in SERVICES if f'tailplane.forges.{name}' in sys.modules))"
    )
    env = os.environ | {SERVICES[name].url_variables[0]: "http://127.0.0.1:9", f"{name.upper()}_TOKEN": "token"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [name]
