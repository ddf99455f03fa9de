"""Times how long the share of one of three replicas is without a writer. See docs/reliability.md for the command."""

import signal
import subprocess
import time

from harness import objects
from harness.lab import Lab
from harness.procs import end, free_port, spawn, until
from harness.subjects import NAMESPACE

NAMES = [f"app-{number}" for number in range(60)]


def join(lab: Lab, port: int) -> subprocess.Popen:
    folder = lab.folder / f"replica-{port}"
    flags = ["--leader-elect", "--insecure", "--listen", f"127.0.0.1:{port}", "--metrics-listen", "127.0.0.1:0"]
    return spawn([lab.subject.binary, "serve", *flags, "--data-dir", folder], folder.with_suffix(".log"), lab.subject.env)


def holders(lab: Lab) -> set[str | None]:
    shares = [lease for lease in lab.kube.list("Lease", NAMESPACE) if lease["metadata"]["name"].startswith("tiphys-share")]
    return {lease["spec"].get("holderIdentity") or None for lease in shares}


def seconds_to_move(lab: Lab, fault: signal.Signals) -> float:
    """From the signal until a commit to every application is applied."""
    repo = lab.git.repo("apps")
    lab.subject.stop()
    lab.kube.apply(objects.manifest("v1", "Namespace", "apps"))

    def commit(value: str) -> None:
        repo.commit({f"{name}/map.yaml": objects.config_map(name, value) for name in NAMES})

    def count(value: str) -> int:
        return sum(found.get("data") == {"value": value} for found in lab.kube.list("ConfigMap", "apps"))

    commit("before")
    for name in NAMES:
        lab.kube.apply(objects.application(name, repo.url, name, "apps", syncPolicy=objects.AUTO))
    ports = [free_port() for _ in range(3)]
    replicas = [join(lab, port) for port in ports]
    try:
        until(lambda: count("before") == len(NAMES) and len(found := holders(lab)) == 3 and all(found), "three holders", 60)
        time.sleep(5)
        commit("after")
        start = time.monotonic()
        replicas[0].send_signal(fault)
        lab.subject.api_port = ports[1]
        lab.webhook(repo)
        until(lambda: count("after") == len(NAMES), "the commit", 60, 0.1)
        return time.monotonic() - start
    finally:
        end(replicas, signal.SIGKILL)


if __name__ == "__main__":
    for fault in (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM):
        with Lab("tiphys") as lab:
            print(f"{fault.name}: {seconds_to_move(lab, fault):.1f} s", flush=True)
