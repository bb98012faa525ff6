"""A real S3 server, SeaweedFS, on loopback."""

import json
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx2
import pytest

from tests.service.server import eventually


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class S3Server:
    def __init__(self, folder):
        if not (weed := shutil.which("weed")):
            pytest.skip("This needs SeaweedFS's `weed` on PATH. .ci/run shows how to install it.")
        names = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        ports, secret = dict(zip(names, free_ports(8), strict=True)), secrets.token_hex(8)
        user = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": secret}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        options = {"-dir": folder, "-ip": "127.0.0.1", "-ip.bind": "127.0.0.1", "-master.telemetry": "false", **ports}
        options |= {"-s3.config": folder / "users.json", "-s3.port.iceberg": 0, "-master.volumeSizeLimitMB": 64}
        options |= {"-volume.max": 100, "-master.peers": "none", "-volume.minFreeSpace": 0}
        command = [weed, "server", "-s3", *(f"{name}={value}" for name, value in options.items())]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": secret,
        }
        self._filer = f"http://127.0.0.1:{ports['-filer.port']}"

    def __enter__(self):
        try:
            eventually(self._has_bucket)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _has_bucket(self):
        """A bucket is a folder of the filer's."""
        with suppress(httpx2.TransportError), httpx2.Client(trust_env=False) as http:
            written = http.put(f"{self._filer}/buckets/patterns/made", content=bytes(2**12)).is_success
            return written and http.get(self.variables["AWS_ENDPOINT_URL"])
        return False
