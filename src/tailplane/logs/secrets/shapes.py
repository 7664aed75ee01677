"""Secrets known by their own form, or by their place in an address, a header or a command.

Each shape is an RE2 expression whose first group is the secret.
"""

import base64
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from tailplane.logs.secrets.values import Look, Span, is_given, is_identifier, is_random, look_of


class Shape(NamedTuple):
    hint: str
    """A cheap expression that matches every line that `pattern` does. Only then is `pattern` compiled."""
    pattern: str
    is_secret: Callable[[bytes], bool] = is_given
    """Tells a secret from a name or a placeholder that stands in the same place."""


# Each is a prefix, and what follows it.
_TOKENS = (
    (r"gh[pousr]_", r"[A-Za-z0-9]{20,}"),
    (r"github_pat_", r"\w{20,}"),
    (r"gl(?:pat|ptt|dt|rt|cbt|ft|imt|oas|soat|agent)-", r"[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
    (r"AT[AC]TT3|ATBB", r"[\w=-]{20,}"),  # Atlassian
    (r"bk[a-z]{2}_", r"[A-Za-z0-9]{40,}"),  # Buildkite
    (r"AKIA|ASIA|ABIA|ACCA", r"[A-Z0-9]{16}\b"),  # AWS
    (r"ABSK", r"[A-Za-z0-9+/]{40,}=*"),  # Bedrock
    (r"AIza", r"[\w-]{30,}"),  # Google
    (r"ya29\.|GOCSPX-|1//0", r"[\w.-]{20,}"),
    (r"do[opr]_v1_|rubygems_|sq[apu]_", r"[A-Za-z0-9]{40,}"),  # DigitalOcean, RubyGems, Sonar
    (r"hv[sb]\.", r"[\w-]{24,}"),  # Vault
    (r"sk-(?:ant|proj|svcacct|admin|or)-", r"[\w-]{16,}"),
    (r"gsk_|hf_|r8_|xai-|pplx-|npm_|shp(?:at|ss|ca)_|lin_api_|nfp_|sbp_|pul-|dp\.[sp]t\.", r"[A-Za-z0-9]{30,}"),
    (r"[sr]k_(?:live|test)_|whsec_", r"[A-Za-z0-9]{16,}"),  # Stripe
    (r"(?:xox[abeprs]|xapp)-", r"[A-Za-z0-9-]{10,}"),  # Slack
    (r"SG\.", r"[\w-]{20,}\.[\w-]{20,}"),  # SendGrid
    (r"pypi-AgE|dckr_pat_|glsa_|glc_|sntry[su]_|CCIPAT_|AKCp|AGE-SECRET-KEY-1|atlasv1\.", r"[\w+/=-]{20,}"),
    (r"eyJ", r"[\w-]{8,}\.[\w-]{4,}\.[\w-]*"),  # JWT
    (r"LS0tLS1CRUdJTi(?:B[SEOQF]|BQUklW)", r"[A-Za-z0-9+/]{40,}=*"),  # A private key in base64, not a certificate
)
# A token may follow an escape that ends in a letter or digit, as in `\nghp_…` or `%3Aghp_…`.
_WORD_START = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2})"
_QUOTE = r"""\\?["']"""
_ARGUMENT = r"""("[^"]+"|'[^']+'|[^\s"'-][^\s"']*)"""
# The rest of one command, up to a pipe or the next command.
_ARGUMENTS = r"(?: +[^\s|&;]\S*)*? +"
_USER_FLAG = r"(?:-[uU]|--user(?:name)?)[ =]?[^\s|&;]+"

# Commands whose credential has a flag that is short, and so has no secret word.
_PASSWORD_FLAGS = (
    (r"mysql\w*|mariadb[\w-]*|7z[ar]?|unrar", r"-p"),
    (r"login|sshpass|mongo\w*|twine|jfrog|cqlsh|influx|(?:create|unlock)-keychain", r"-p[ =]?"),
    (r"sqlcmd|bcp|isql|ipmitool|mosquitto_[ps]ub|(?:un)?zip|security", r"-P ?"),
    (r"(?:redis|valkey)-(?:cli|benchmark)", r"-a "),
    (r"ldap\w+|add-(?:generic|internet)-password", r"-w ?"),
    (r"nuget(?:\.exe)? push|choco push|set-key-partition-list", r"-k "),
    (r"signtool(?:\.exe)?", r"/p "),
    (r"openssl (?:enc|aes[\w-]*|des\w*)", r"-[kK] "),
    (r"lftp", r"-u [^\s,]+,"),
    (r"net use", r"/(?i:user):\S+ "),
    (r"ssh-keygen", r"-[NP] "),
    (r"codecov(?:cli)?", r"-t "),
    (r"secret set", r"(?:-b|--body)[ =]"),
    (r"htpasswd -\w*b\w*", r"\S+ \S+ "),
)
# Commands that take a credential as their next word.
_PASSWORD_WORDS = (
    r"::add-mask::|(?:vault|cargo|bao) login |(?i:nuget(?:\.exe)? setapikey )|ConvertTo-SecureString (?:-String )?"
    r"|(?:rabbitmqctl (?:add_user|change_password)|config http-basic\.\S+|cf auth) \S+ "
    r"|mc (?:alias set|config host add) \S+ \S+ \S+ |bundle config (?:set )?(?:--\w+ )?\S+\.\S+ [^\s:]+:"
)
_READS_A_PASSWORD = (
    r"(?:-stdin\b|--with-token|--passphrase-fd|\bsudo -S|\bchpasswd\b|\blogin\b|\bkinit\b|\bsecret (?:set|put))"
)

_BASE64 = re.compile(rb"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_PORTS_OR_PATH = re.compile(rb"[\d.:]+(?:/\w+)?|[.~]{0,2}/[a-z0-9_./-]*")


def _is_opaque(value: bytes) -> bool:
    return look_of(value) >= Look.MIXED


def _is_argument(value: bytes) -> bool:
    return is_given(value) and not _PORTS_OR_PATH.fullmatch(value)


def _is_url_password(value: bytes) -> bool:
    """Whether this is a password, and not a port and a path before an `@`, as in `localhost:4873/@scope/name`."""
    return is_given(value) and not re.match(rb"\d{1,5}(?:/[a-z0-9_./@%-]*\Z|[/?#].*[./=])", value)


def _is_credential(value: bytes) -> bool:
    """Whether this is an opaque token or Basic authentication's `user:password`, whose base64 can look like a word."""
    if _is_opaque(value):
        return True
    return bool(_BASE64.fullmatch(value) and re.fullmatch(rb"[ -~]*:[ -~]*", base64.b64decode(value)))


def _is_no_hash(value: bytes) -> bool:
    return is_random(value) and not is_identifier(value)


def _is_bare_secret(value: bytes) -> bool:
    """Whether this is a secret, and not a path or a resource's name, which may have a random part too."""
    return _is_no_hash(value) and value.count(b"-") < 2 and not re.search(rb"/[a-z]{3,}[/.]|^[/~.]", value)


def _anywhere(pattern: str, is_secret: Callable[[bytes], bool] = is_given) -> Shape:
    return Shape(pattern, pattern, is_secret)


_ADDRESSES = (
    # A password may hold `/`, `#` and `@`, and a user's name `@`. An image's digest follows an `@` too.
    Shape(
        r"://[^\s/]*:\S+@",
        r"""://[^\s/:"']*:([^\s"']+)@(?:[\w.\[%-]+(?:[\s/?"',;)\]>]|$|:\d+\b|::)|/)""",
        _is_url_password,
    ),
    Shape(r"://[\w-]+:?(?:x-oauth-basic)?@", r"://([\w-]{12,})(?::x-oauth-basic|:)?@", is_random),
    Shape(r"@(?:tcp|unix)\(", r"""[\w.-]+:([^\s"']+)@(?:tcp|unix)\("""),
    Shape(r":[^\s/]+@[\w-]+[.:]", r"""(?:^|[\s="'])[\w.-]+:([^\s/"']{8,})@[\w-]+[.:]\w""", _is_no_hash),
    _anywhere(r"(?:jdbc:oracle:\w+:|\b(?:sqlplus|expdp|impdp) +(?:-\w+ +)*)\w+/(\S+)@"),
    Shape(r":(?:5432|6432|\*):", r"^[\w.*-]+:(?:5432|6432|\*):[\w*-]+:[\w*.@-]+:(\S+)$"),  # .pgpass
    _anywhere(
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|/api/webhooks/\d+|/webhookb2)/([\w/@-]+)", is_random
    ),
    _anywhere(r"/bot\d+:([\w-]+)", is_random),  # Telegram
    _anywhere(r"[?&](?i:sig|signature|x-amz-signature|x-goog-signature|code|sas)=([\w%+/=-]+)", is_random),
)
_HEADERS = (
    Shape(
        r"(?i:authorization)",
        rf"(?i:authorization)(?:{_QUOTE})?\]?[ \t]*(?:[:=]|=>|, *[\"'])[ \t]*(?:{_QUOTE})?"
        rf"(?:[A-Za-z-]+ +)?([\w.~+/=:-]{{6,}})",
        _is_credential,
    ),
    _anywhere(r"\bBasic +([A-Za-z0-9+/]+=*)", lambda value: len(value) >= 12 and is_random(value)),
    Shape(
        r"(?i:cookie)", rf"""(?:(?i:cookie)(?:{_QUOTE})?: *|--cookie )(?:{_QUOTE})?[\w.-]+=([^"'\\\r]+)""", _is_opaque
    ),
    Shape(r'"auth\\?"', rf'"auth\\?": ?{_QUOTE}([A-Za-z0-9+/=]{{8,}})', _is_credential),
    Shape(r"(?:-H|--header)[ =]", r"""(?:-H|--header)[ =]["'](?i:x-[\w-]*api): *([^\s"']+)""", is_random),
    Shape(r" password ", r"\b(?:machine|login) \S+ (?:\S+ \S+ )?password (\S+)(?: *$| machine )"),
)
_COMMANDS = (
    *(
        Shape(rf"\b(?:{command}) (?:.* )?{flag}", rf"\b(?:{command}){_ARGUMENTS}{flag}{_ARGUMENT}", _is_argument)
        for command, flag in _PASSWORD_FLAGS
    ),
    # Beside a user's name, `-p` is a password in any command that does not make it a port.
    Shape(r" -[pP] [^\s/]*[A-Z]", rf" {_USER_FLAG}{_ARGUMENTS}-[pP] {_ARGUMENT}", _is_no_hash),
    Shape(_PASSWORD_WORDS, rf"(?:{_PASSWORD_WORDS}){_ARGUMENT}", _is_opaque),
    Shape(
        r" (?:-[a-zA-Z]*[uUa]|--[a-z-]*(?:user|auth|creds))[ =]?\S+[:%]",
        rf"""\b(?:curl|https?|smbclient|skopeo|podman|buildah|etcdctl)\b.* """
        r"""(?:-[a-zA-Z]*[uU]|-a|--[a-z-]*(?:user|auth|creds))"""
        rf"""[ =]?(?:{_QUOTE})?[^\s:%]+[:%]([^\s"'\\/][^\s"'\\]*)""",
    ),
    Shape(r" -u ?\S+:", r"""\bcurl\b.* -u ?["']?([\w-]+):["']?(?: |$)""", is_random),
    Shape(r" -b \S+=", r"""\bcurl\b.* -b ["']?[\w.-]+=([^\s"']+)""", _is_opaque),
    Shape(r" pass:", rf" -pass(?:in|out|word)? pass:{_ARGUMENT}"),
    Shape(r"--from-literal", rf"\bsecret\b.*--from-literal[ =][\w.-]+={_ARGUMENT}"),
    Shape(
        _READS_A_PASSWORD,
        rf"""\b(?:echo(?: -[ne]+)?|printf(?: ["']?%s(?:\\n)?["']?)?) {_ARGUMENT} *\|.*{_READS_A_PASSWORD}""",
    ),
    Shape(r"<<<", rf"{_READS_A_PASSWORD}.*<<< *{_ARGUMENT}"),
    Shape(
        r"(?i: by| password) '", r"(?i:(?:user|grant) .*identified (?:with \w+ )?by|(?:user|role) .*password) '([^']+)'"
    ),
)
# A secret's name, then a few words or an earlier value, then the secret.
_SECRET_NOUN = r"(?i:password|passphrase|secret|token|(?:api|access|unseal|recovery|license)[ _]key)"
_REMARKS = (
    _anywhere(rf"""\b{_SECRET_NOUN}(?: [\w@.'-]+){{1,5}}: ([^\s"']*[^\s"'.,])(?:[.,] |\.?\r?$)""", _is_bare_secret),
    Shape(r'" -> "', rf'{_SECRET_NOUN}"? += "[^"]*" -> "([^"]+)"', _is_opaque),
    _anywhere(r"""(?:auth ?= ?|Auth|Credentials?)\(["'][^"']*["'], ?["']([^"']+)["']\)""", _is_opaque),
)
SHAPES = (
    Shape(
        "|".join(prefix for prefix, _ in _TOKENS),
        f"{_WORD_START}({'|'.join(f'(?:{prefix}){rest}' for prefix, rest in _TOKENS)})",
        bool,
    ),
    Shape(rf"{_WORD_START}sk-", rf"{_WORD_START}(sk-[\w-]{{20,}})", is_random),
    *_ADDRESSES,
    *_HEADERS,
    *_COMMANDS,
    *_REMARKS,
)


HINT = r"""["'], ?\\?["'](?:-\w|--\w|login\b)|%3[AD].*%40|\w%3D"""
"""An RE2 expression that matches the lines in which `respelt_spans` is worth trying."""

_SPELLING = re.compile(rb"""\\["'], ?\\?["']|", ?\\?["']|', ?\\?["']|%(?:2[26F]|3[ADF]|40)""")


def respelt_spans(text: bytes, find: Callable[[bytes], Iterator[Span]]) -> Iterator[Span]:
    """What `find` sees in the plain spelling, as places in `text`."""
    starts, shifts = [0], [0]

    def plain(found: re.Match[bytes]) -> bytes:
        shifts.append(shifts[-1] + len(found[0]) - 1)
        starts.append(found.end() - shifts[-1])
        return unquote_to_bytes(found[0]) if found[0].startswith(b"%") else b" "

    def place(at: int) -> int:
        return at + shifts[bisect_right(starts, at) - 1]

    for start, end in find(_SPELLING.sub(plain, text)):
        yield place(start), place(end)
