"""A real Mosquitto on loopback. Import the `mosquitto` fixture into a conftest.py to use it."""

import getpass
import os
import shutil
import socket
import subprocess
import time

import paho.mqtt.publish
import pytest

USERNAME, PASSWORD = "tester", "open-sesame-4711"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/usr/local/sbin"]))
    return found or pytest.skip(f"{name} is not installed")


def self_signed(folder):
    """Write a certificate for 127.0.0.1 and its key, and return their paths."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    command = [program("openssl"), *options.split(), *names, "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


class Mosquitto:
    """`settings` holds the keys of a `Broker` that reaches it."""

    def __init__(self, folder, *, password=False, tls=False):
        folder.mkdir()
        self._program, self._file = program("mosquitto"), folder / "mosquitto.conf"
        self.port = free_port()
        self.settings = {"host": "127.0.0.1", "port": self.port}
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", "max_queued_messages 0"]
        lines.append(f"allow_anonymous {str(not password).lower()}")
        if password:
            command = [program("mosquitto_passwd"), "-b", "-c", folder / "passwords", USERNAME, PASSWORD]
            subprocess.run(command, check=True, capture_output=True)
            lines.append(f"password_file {folder / 'passwords'}")
            self.settings |= {"username": USERNAME, "password": PASSWORD}
        if tls:
            cert, key = self_signed(folder)
            lines += [f"cafile {cert}", f"certfile {cert}", f"keyfile {key}"]
            self.settings |= {"tls": True, "ca_file": str(cert)}
        self._file.write_text("\n".join(lines) + "\n")

    def start(self):
        self.process = subprocess.Popen([self._program, "-c", self._file], stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + 30
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            assert self.process.poll() is None and time.monotonic() < deadline, "mosquitto did not start"
            time.sleep(0.02)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def publish(self, *messages, retain=False):
        """Publish (topic, payload) pairs, and return once the broker has them all."""
        paho.mqtt.publish.multiple(
            [(topic, payload, 1, retain) for topic, payload in messages],
            hostname="127.0.0.1",
            port=self.port,
            auth={"username": USERNAME, "password": PASSWORD} if "password" in self.settings else None,
            tls={"ca_certs": self.settings["ca_file"]} if "tls" in self.settings else None,
        )


@pytest.fixture
def mosquitto(tmp_path):
    """A function that starts a broker: `mosquitto(password=True, tls=True)`."""
    started = []

    def start(**options):
        broker = Mosquitto(tmp_path / f"mosquitto{len(started)}", **options)
        started.append(broker)
        broker.start()
        return broker

    yield start
    for broker in started:
        broker.stop()
