"""The well-known names of secret files. They are in code, so that a new name also applies under stored rules."""

import re
from collections.abc import Sequence
from fnmatch import translate
from functools import cached_property

from tailplane.rules.scopes import covers

# Each is matched against the end of a path, in lower case.
_KEYS = """
    *.key *.pem *.p8 *.p12 *.pfx *.pkcs8 *.pkcs12 *.pk8 *.ppk *.jks *.jceks *.bks *.keystore .keystore *.keytab *.snk
    *.kdb *.kdbx *.keychain *.keychain-db *.ovpn secring.* *.gnupg/* *private*.asc *secret*.asc
    id_rsa id_dsa id_ecdsa id_ed25519 id_rsa[-_]* id_dsa[-_]* id_ecdsa[-_]* id_ed25519[-_]* *_rsa *_dsa *_ecdsa
    *_ed25519 .ssh/id_* ssh_host_*_key deploy[-_]key private[-_]key
"""
_SETTINGS = """
    .env .env[-._]* *.env .envrc .envrc.* .flaskenv .dev.vars .dev.vars.* .secrets *.secret *.secrets
    .netrc _netrc .authinfo .pgpass pgpass.conf .pg_service.conf .my.cnf .mylogin.cnf .htpasswd htpasswd .htdigest
    .git-credentials .gitcookies .npmrc .pypirc pip.conf .gem/credentials .bundle/config .cargo/credentials
    .m2/settings.xml settings-security.xml auth.json auth.toml key.properties keystore.properties signing.properties
    .aws/credentials .aws/config .boto .s3cfg .passwd-s3fs rclone.conf .azure/*.json *.publishsettings *.pubxml.user
    credentials.db access_tokens.db client_secret*.json service[-_]account*.json *[-_]service[-_]account.json
    serviceaccount*.json *firebase-adminsdk*.json *[-_]credentials.json sa[-_]key.json gcp[-_]key.json *_accesskeys.csv
    .docker/config.json .dockercfg .dockerconfigjson .kube/config kubeconfig kubeconfig.y*ml *.kubeconfig gh/hosts.yml
    *.tfvars *.tfvars.json *.tfstate *.tfstate.* .terraformrc terraform.rc credentials.tfrc.json
    .vault-token .vault[-_]pass* vault[-_]pass.txt .sentryclirc wp-config.php local.settings.json
    secrets.json secrets.y*ml secrets.toml secrets.ini secrets.properties
    secrets[-._]*.y*ml secrets[-._]*.json *[-._]secrets.y*ml *[-._]secrets.json token.json
    secrets/*.txt *_password.txt
    .credentials credentials.json credentials.y*ml credentials.toml credentials.ini credentials.csv
"""
_COPY = re.compile(r"(?:~|[-._](?:bak|backup|old|orig|save|swp))+\Z")
_NOT_SECRET = re.compile(r"\.(?:pub|d\.ts|md|rst|py|go|rs|rb|java|c|h)\Z")
# The word must be last but for the file's type, or a domain such as example.com would pass.
_TEMPLATE = re.compile(
    r"(?:\A|[-._])(?:example|sample|template|tmpl|tpl|dist|schema)s?(?:\.(?:env|tfvars|json|ya?ml|toml))*\Z"
)


class _Names:
    def __init__(self, written: str) -> None:
        self._patterns = written.split()

    @cached_property
    def _alone(self) -> re.Pattern[str]:
        return re.compile("|".join(translate(one) for one in self._patterns if "/" not in one))

    @cached_property
    def _in_folder(self) -> re.Pattern[str]:
        return re.compile("|".join(translate(one) for one in self._patterns if "/" in one))

    def match(self, folder: str, name: str) -> bool:
        return bool(self._alone.match(name) or self._in_folder.match(f"{folder}/{name}"))


_KEY_NAMES, _SETTINGS_NAMES = _Names(_KEYS), _Names(_SETTINGS)


def is_secret_file(path: str) -> bool:
    """Whether the name is a secret file's or its backup's, in any folder or case. Templates are not secret."""
    *_, folder, name = "", *path.lower().split("/")
    name = _COPY.sub("", name)
    if _NOT_SECRET.search(name):
        return False
    return _KEY_NAMES.match(folder, name) or (_SETTINGS_NAMES.match(folder, name) and not _TEMPLATE.search(name))


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.search(path.lower().rpartition("/")[2]))


def is_readable(readable: Sequence[str], path: str) -> bool:
    """Whether root's `context.readable` lets tools read this file, though it looks secret."""
    return any(covers(pattern, path) for pattern in readable)
