import pytest

from tailplane.rules.secret_files import is_secret_file

SECRET = """
    secrets.prod.yaml prod.secrets.yaml secrets/db.txt db_password.txt token.json
    .env .env.production api/.ENV.Local prod.env .env.bak .env~ .env.example.com config/master.key example.com.key
    config/credentials/production.key .netrc _netrc home/.pgpass .ssh/id_ed25519 deploy/id_rsa.old certs/Server.PEM
    .npmrc web/.pypirc .aws/credentials ops/.kube/config .docker/config.json my-service-account.json release.jks
    android/app/debug.keystore prod.auto.tfvars terraform.tfstate.backup config/secrets.yml .git-credentials example.pem
"""
PLAIN = """
    .env.example .ENV.SAMPLE .env.production.template .env.dist example.env terraform.tfvars.example example.tfvars
    config/master.key.example secrets.example.yml id_rsa.pub env.py src/secrets.py credentials.go .env.d.ts config
    config.json .env/lib/site.py docs/credentials.md server.crt main.tf keyboard.ts environment.yml src/id_rsa_test.go
"""


@pytest.mark.parametrize("path", SECRET.split())
def test_a_well_known_name_is_secret(path):
    assert is_secret_file(path)


@pytest.mark.parametrize("path", PLAIN.split())
def test_templates_and_source_are_not(path):
    assert not is_secret_file(path)
