"""A private MinIO, and an environment in which weir can reach no other store."""

import http.client
import os
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

MINIO_SERVER = str(Path(__file__).resolve().parents[1] / "support/minio_server")


def fetch_minio() -> None:
    if subprocess.run([MINIO_SERVER]).returncode != 0:
        raise SystemExit("there is no MinIO")


def _certify(folder: Path, host: str) -> str:
    folder.mkdir()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout private.key -out public.crt"
    names = f"-subj /CN={host} -addext subjectAltName=IP:{host}"
    subprocess.run(["openssl", *request.split(), *names.split()], cwd=folder, capture_output=True, check=True)
    return str(folder / "public.crt")


def _is_ready(address: str, ca_file: str) -> bool:
    link = http.client.HTTPConnection(address, timeout=5)
    if ca_file:
        link = http.client.HTTPSConnection(address, timeout=5, context=ssl.create_default_context(cafile=ca_file))
    try:
        with closing(link):
            link.request("GET", "/minio/health/cluster")
            return link.getresponse().status == 200
    except OSError:
        return False


@contextmanager
def minio(host: str = "127.0.0.1", tls: bool = False, region: str = "us-east-1") -> Iterator[dict[str, str]]:
    """Yields the environment for its clients. The bucket is `weir`."""
    fetch_minio()
    with socket.create_server((host, 0)) as probe:
        address = f"{host}:{probe.getsockname()[1]}"
    with tempfile.TemporaryDirectory(prefix="weir-minio-", dir="/var/tmp") as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ENDPOINT_URL": f"{'https' if tls else 'http'}://{address}",
            "AWS_REGION": region,
            "AWS_ACCESS_KEY_ID": secrets.token_hex(8),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(8) + "/+:",
            "AWS_CA_BUNDLE": _certify(Path(folder, "certs"), host) if tls else "",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "*",
        }
        with subprocess.Popen([MINIO_SERVER, folder, address], env=environment | {"MINIO_SITE_REGION": region}) as server:
            try:
                while not _is_ready(address, environment["AWS_CA_BUNDLE"]):
                    if server.poll() is not None:
                        raise RuntimeError("MinIO did not start")
                    time.sleep(0.1)
                yield environment
            finally:
                server.kill()
