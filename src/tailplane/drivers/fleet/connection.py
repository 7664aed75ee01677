"""Reaching Temporal, and the names that a fleet uses there."""

import asyncio
import logging
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from cryptography.x509 import Certificate, load_pem_x509_certificates
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import Client, TLSConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from tailplane.facts.errors import BadInput, ServiceError
from tailplane.logs.redaction import MARKER
from tailplane.reports.escaping import one_line
from tailplane.settings import Settings, temporal_api_key

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 1
_CONNECT_SECONDS = 15
_ADDRESS = re.compile(r"([\w.-]+|\[[0-9A-Fa-f:.]+\]):\d+", re.ASCII)
_SIGNS = {
    "Connection ?refused": "refuses connections: start it, or correct TAILPLANE_TEMPORAL",
    "dns error": "has a name that does not resolve: correct TAILPLANE_TEMPORAL",
    "NativeCertsNotFound": "cannot be verified, as this machine trusts no authority: set temporal-ca",
    "UnknownIssuer|BadSignature": "has a certificate from an authority that is not trusted: set temporal-ca to it",
    "NotValidForName": "has a certificate for another name: set temporal-server-name to that one",
    r"InvalidCertificate\(Expired": "has a certificate that has expired: renew it",
    "CertificateRequired|UnknownCA|BadCertificate": "wants a client certificate that it trusts: check temporal-cert",
    "InvalidContentType": "does not speak TLS: set temporal-tls to false, or use its TLS port",
    "h2 protocol error.*FRAME_SIZE_ERROR": "does not speak gRPC: give the port of its frontend, usually 7233",
    "Unauthenticated|Permission_?Denied": "refuses these credentials: check the API key, and temporal-namespace",
}
CARRY = "carry"
_MOST_BYTES = 1 << 20


def workflow_id(fleet: str, flight: int) -> str:
    return f"{fleet}/flights/{flight}"


def workflow_queue(fleet: str) -> str:
    return f"{fleet}/workflows"


def environment_queue(fleet: str, environment: str | None) -> str:
    """The task queue of an environment, or the shared one for flights that name none."""
    return f"{fleet}/environments/{environment}" if environment else f"{fleet}/anywhere"


async def has_no_server(client: Client, fleet: str) -> bool:
    """Whether Temporal says that nothing has lately polled for the fleet's workflows."""
    asked = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=workflow_queue(fleet)),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    with suppress(RPCError):
        return not (await client.workflow_service.describe_task_queue(asked)).pollers
    return False


class Temporal:
    """A connection to Temporal. Settings are checked at once, but `connect` waits for the service to start."""

    def __init__(self, settings: Settings) -> None:
        if not settings.temporal:
            raise BadInput("A runner takes its flights from Temporal: set TAILPLANE_TEMPORAL to its HOST:PORT.")
        if not _ADDRESS.fullmatch(settings.temporal) or not 0 < int(settings.temporal.rpartition(":")[2]) < 1 << 16:
            raise BadInput("The setting temporal is wrong: give a HOST:PORT, such as temporal.example.com:7233.")
        self.address, self._namespace = settings.temporal, settings.temporal_namespace
        self._api_key = temporal_api_key()
        if self._api_key and not (self._api_key.isascii() and self._api_key.isprintable()):
            raise BadInput("TAILPLANE_TEMPORAL_API_KEY holds a character that no key has: copy it again, on one line.")
        self._tls = _tls_for(settings, bool(self._api_key))

    async def connect(self, identity: str | None = None) -> Client:
        said = ""
        while True:
            try:
                return await self._connect_once(identity)
            except ServiceError as error:
                if said != (said := str(error)):
                    _log.warning("%s It will be tried again.", said)
                await asyncio.sleep(_RETRY_SECONDS)

    async def check(self) -> str:
        """Connect once, and describe the connection."""
        await self._connect_once()
        means = {
            "TLS" if self._tls else "no TLS": True,
            "a client certificate": isinstance(self._tls, TLSConfig) and self._tls.client_cert,
            "an API key": self._api_key,
        }
        return f"{self.address}, namespace {self._namespace}, with {' and '.join(filter(means.get, means))}"

    async def _connect_once(self, identity: str | None = None) -> Client:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                client = await Client.connect(
                    self.address,
                    namespace=self._namespace,
                    api_key=self._api_key,
                    tls=self._tls,
                    identity=identity,
                    runtime=_runtime(),
                )
                await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=self._namespace))
                return client
        except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
            raise ServiceError(f"Temporal at {self.address} {self._explained(error)}.") from None

    def _explained(self, error: Exception) -> str:
        """Say what went wrong, by matching the error's text: the client's errors have no useful types."""
        if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND:
            return f"has no namespace {self._namespace}: create it, or correct temporal-namespace"
        if isinstance(error, TimeoutError):
            return f"did not answer in {_CONNECT_SECONDS} s: check the address, and the network"
        said = f"{error.status.name} {error}" if isinstance(error, RPCError) else str(error)
        if known := next((meaning for sign, meaning in _SIGNS.items() if re.search(sign, said, re.IGNORECASE)), None):
            return known
        advice = "that it trusts a certificate in temporal-cert" if self._tls else "whether it needs temporal-tls"
        if "transport error" in said:
            return f"closed the connection: check the address, and {advice}"
        said = said.replace(self._api_key, MARKER) if self._api_key else said
        return f"cannot be used ({one_line(said)[:300]}): check the address, and {advice}"


@cache
def _runtime() -> Runtime:
    """A runtime that sends the native core's log through Python's, so that it is formatted and redacted."""
    logger = logging.getLogger("temporalio")
    # Every stop and takeover brings this one, and the runner has already said what became of the flight.
    logger.addFilter(lambda record: "Activity not found on completion" not in record.getMessage())
    forwarding = LogForwardingConfig(logger, append_target_to_name=False)
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(LoggingConfig.default.filter, forwarding)))


def _tls_for(settings: Settings, has_key: bool) -> TLSConfig | bool:
    if bool(settings.temporal_cert) != bool(settings.temporal_key):
        raise BadInput("A client certificate needs its key: set both temporal-cert and temporal-key.")
    described = any((settings.temporal_ca, settings.temporal_cert, settings.temporal_server_name))
    if described and settings.temporal_tls is False:
        raise BadInput("temporal-tls is false, yet a certificate or a server name is set: unset one or the other.")
    if not (described or has_key if settings.temporal_tls is None else settings.temporal_tls):
        return False
    tls = TLSConfig(domain=settings.temporal_server_name)
    if settings.temporal_ca:
        authority = _File("temporal-ca", settings.temporal_ca)
        authority.certificates()
        tls.server_root_ca_cert = authority.content
    if settings.temporal_cert and settings.temporal_key:
        certificate, key = _File("temporal-cert", settings.temporal_cert), _File("temporal-key", settings.temporal_key)
        _check_pair(certificate, key)
        tls.client_cert, tls.client_private_key = certificate.content, key.content
    return tls


class _File:
    """A PEM file named by a setting. It is checked here because Temporal's errors name no file."""

    def __init__(self, setting: str, written: str) -> None:
        if "-----BEGIN" in written:
            raise BadInput(f"{setting} takes the path of a PEM file, not its text: save the text, and name the file.")
        self._name = f"{setting}, {written},"
        try:
            with Path(written).expanduser().open("rb") as file:
                self.content = file.read(_MOST_BYTES + 1)
        except (OSError, RuntimeError) as error:
            why = error.strerror if isinstance(error, OSError) else "No such home folder"
            raise self.fault(f"cannot be read ({why}): check the path and who may read it") from None
        if len(self.content) > _MOST_BYTES:
            raise self.fault("is over 1 MB: name a PEM file")

    def certificates(self) -> list[Certificate]:
        try:
            return load_pem_x509_certificates(self.content)
        except ValueError:
            raise self.fault("holds no sound PEM certificate: name a file with BEGIN CERTIFICATE in it") from None

    def fault(self, what: str) -> BadInput:
        return BadInput(f"{self._name} {what}.")


def _check_pair(certificate: _File, key: _File) -> None:
    own = certificate.certificates()[0]
    try:
        private = load_pem_private_key(key.content, password=None)
    except TypeError:
        raise key.fault("has a passphrase: remove it with `openssl pkey`") from None
    except (ValueError, UnsupportedAlgorithm):
        raise key.fault("holds no sound PEM private key: name the file of the certificate's key") from None
    if private.public_key() != own.public_key():
        raise key.fault("is not the key of the first certificate in temporal-cert: name a pair")
    if own.not_valid_after_utc < datetime.now(UTC):
        raise certificate.fault(f"expired on {own.not_valid_after_utc:%Y-%m-%d}: renew it")
