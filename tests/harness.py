"""Real parts for the tests and the benchmarks: a PostgreSQL server, and assaycast's own processes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import psutil
import psycopg

from app.forecasting.simulator import ALUMINA_VARIABLES, alumina_plant

ASSAYCAST = str(Path(sys.executable).with_name("assaycast"))
ADMIN_KEY = "an-admin-key-for-the-tests"
PASSWORD = "a-database-password"
HOUR = timedelta(hours=1)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60, every=0.05):
    """Return the first true result of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s: {condition}"
        time.sleep(every)
    return result


def postgres_programs():
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    installed = on_path or sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return installed[-1].parent if installed else None


class Postgres:
    """A private server on loopback. A standby begins as a copy of its primary, and lags from then on."""

    def __init__(self, parent=None, standby_of=None):
        self.folder = Path(tempfile.mkdtemp(prefix="assaycast-postgres-", dir=parent))
        self.port = free_port()
        self._user = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}  # it refuses to be root
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, "postgres", "postgres")
        options = ["-U", "assaycast", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N"]
        command = [postgres_programs() / "initdb", "-D", "data", *options]
        if standby_of:
            command = [postgres_programs() / "pg_basebackup", "-D", "data", "-d", standby_of.url(), "-N", "-c", "fast"]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._user)
        if standby_of:
            (self.folder / "data/standby.signal").touch()
        self.start()

    def url(self, name="postgres"):
        return f"postgresql://assaycast:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, options=""):
        name = f"plant_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        command = [postgres_programs() / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **self._user)
        wait_for(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def kill(self):
        kill_tree(self.process)

    def close(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)


def certify(folder, name):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=plant -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def listening(command, port):
    """Run some other server, such as a proxy."""
    process = subprocess.Popen(command)
    try:
        wait_for(lambda: listens(port) or process.poll() is not None)
        assert process.poll() is None
        yield
    finally:
        kill_tree(process)


def kill_tree(process):
    """kill -9 a process that we started, and all that it started."""
    if process.poll() is not None:
        return
    process.send_signal(signal.SIGSTOP)  # so that it starts no more
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    process.wait()
    wait_for(lambda: not any(map(is_running, children)))


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Site:
    """One database, and the processes started on it. As a context manager, it ends them all."""

    def __init__(self, url, folder, program=ASSAYCAST, **environment):
        self.url, self.folder, self.program = url, Path(folder), program
        outside = {name: value for name, value in os.environ.items() if not name.startswith("ASSAYCAST_")}
        self.environment = outside | {"ASSAYCAST_DATABASE_URL": url, "ASSAYCAST_ADMIN_KEY": ADMIN_KEY} | environment
        self.processes, self.clients = [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self.clients:
            client.close()
        for process in self.processes:
            kill_tree(process)

    def run(self, *arguments, check=True, **environment):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment | environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def start(self, *arguments, open_files=None, **environment):
        """Start a command in the background. Its output goes to the file `process.log`."""
        log = self.folder / f"{arguments[0]}-{uuid.uuid4().hex[:8]}.log"
        with log.open("w") as file:
            environment = self.environment | {"TMPDIR": str(self.folder)} | environment
            limited = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh"] if open_files else []
            command = [*limited, self.program, *map(str, arguments)]
            process = subprocess.Popen(command, env=environment, stdout=file, stderr=file)
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *options, port=None, command="serve", **environment):
        """Start a server, and return a client of it with the admin key. `client.process` is the server."""
        port = port or free_port()
        process = self.start(command, "--port", port, *options, **environment)
        client = self.client(f"http://127.0.0.1:{port}")
        client.process = process

        def ready():
            assert process.poll() is None, process.log.read_text()
            with suppress(httpx2.TransportError):
                return client.get("/readyz").is_success

        wait_for(ready, 120)
        return client

    def client(self, base_url, key=ADMIN_KEY):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.clients.append(httpx2.Client(base_url=base_url, headers=headers, timeout=120, trust_env=False))
        return self.clients[-1]

    def key(self, *options):
        return self.run("keys", "create", *options).stdout.strip()

    def logs(self):
        return "".join(process.log.read_text() for process in self.processes)


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def pages(client, url):
    while url:
        reply = client.get(url)
        yield ok(reply)
        url = reply.links.get("next", {}).get("url")


def iso(moment):
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def hours_ago(hours):
    """A whole hour. It is fixed for the run, so that no test straddles two."""
    return _THIS_HOUR - hours * HOUR


_THIS_HOUR = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)


def sample(hours, **values):
    return {"time": iso(hours_ago(hours)), "values": values}


def simulated_samples(hours, seed=0, names=None, ending=0):
    """Hourly samples of the simulated plant, the last of them `ending` hours ago."""
    plant = {name: values.tolist() for name, values in alumina_plant(hours, seed).items() if name in (names or [name])}
    return [sample(ending + hours - 1 - row, **{name: plant[name][row] for name in plant}) for row in range(hours)]


def simulated_variables(names=None):
    return [variable for variable in ALUMINA_VARIABLES if variable["name"] in (names or [variable["name"]])]


def as_csv(samples):
    names = list(samples[0]["values"])
    rows = (
        [each["time"], *(json.dumps(each["values"][name]).replace("null", "") for name in names)] for each in samples
    )
    return "".join(",".join(row) + "\n" for row in (["time", *names], *rows))


class Stream:
    """A stream on a running server, by its routes."""

    def __init__(self, client, variables=("CaO",), name=None, **settings):
        self.client, self.name = client, name or f"stream-{uuid.uuid4().hex[:8]}"
        self.path = f"/streams/{self.name}"
        variables = [{"name": each} if isinstance(each, str) else each for each in variables]
        ok(client.put(self.path, json={"variables": variables, **settings}))

    def post(self, *samples, **query):
        return ok(self.client.post(f"{self.path}/assays", json={"samples": samples}, params=query))

    def get(self, route="", **query):
        return ok(self.client.get(f"{self.path}/{route}".rstrip("/"), params=query))

    def patch(self, **changes):
        return ok(self.client.patch(self.path, json=changes))

    def withdraw(self, hours, variable="CaO"):
        return ok(
            self.client.delete(f"{self.path}/assays", params={"time": iso(hours_ago(hours)), "variable": variable})
        )

    def predict(self, **query):
        return ok(self.client.get("/predict", params={"stream": self.name, **query}))

    def metric(self, name, variable):
        prefix = f'assaycast_{name}{{stream="{self.name}",variable="{variable}"}} '
        lines = [line for line in self.client.get("/metrics").text.splitlines() if line.startswith(prefix)]
        return float(lines[0].removeprefix(prefix)) if lines else None

    def trained(self, seconds=60):
        """Wait until no training is due, and return the forecasts."""
        wait_for(lambda: not self.get()["training_due"], seconds)
        return self.predict()
