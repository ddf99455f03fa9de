"""Times large inputs that the lab's benchmark leaves out. See docs/performance.md for the command."""

import argparse
import random
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import yaml
from harness import objects
from harness.bench import table
from harness.lab import Lab
from harness.procs import until
from harness.subjects import SUBJECTS

PATIENCE = 900
type Files = dict[str, object]


class Trial:
    """One application on one subject."""

    def __init__(self, lab: Lab, name: str, figures: dict[str, float]) -> None:
        self.lab, self.name, self.figures = lab, name, figures
        self.repo = lab.git.repo(name)
        self.settled_at: str | None = None
        lab.kube.apply(objects.manifest("v1", "Namespace", name))

    def hear(self, _: str, app: dict) -> None:
        status = app.get("status", {})
        codes = [status.get(part, {}).get("status") for part in ("sync", "health")]
        settled = codes == ["Synced", "Healthy"] and "operation" not in app
        self.settled_at = status["sync"].get("revision") if settled else None

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        subject, done, peak = self.lab.subject, threading.Event(), f"{self.name}: peak memory, MiB"

        def sample() -> None:
            while True:
                self.figures[peak] = max(self.figures.get(peak, 0), subject.memory_mib())
                if done.wait(0.25):
                    return

        sampler = threading.Thread(target=sample)
        sampler.start()
        cpu, start = subject.cpu_seconds(), time.monotonic()
        try:
            yield
            self.figures[f"{self.name}: {step}, s"] = time.monotonic() - start
            time.sleep(2)
            self.figures[f"{self.name}: {step}, CPU s"] = subject.cpu_seconds() - cpu
        finally:
            done.set()
            sampler.join()

    def settle(self) -> None:
        until(lambda: self.settled_at == self.repo.head, f"{self.name} to be Synced and Healthy", PATIENCE, 0.01)

    def run(self, files: Files, change: Files) -> None:
        self.repo.commit(files)
        watching = self.lab.kube.watch("Application", self.hear)
        with self.timing("first sync"):
            self.lab.kube.apply(objects.application(self.name, self.repo.url, "app", self.name, syncPolicy=objects.AUTO))
            self.settle()
        self.repo.commit(change)
        with self.timing("one changed object"):
            self.lab.webhook(self.repo)
            self.settle()
        watching.set()


def token(draw: random.Random) -> str:
    return f"t{draw.getrandbits(64):x}"


def marker(value: str) -> Files:
    return {"app/marker.yaml": objects.config_map("marker", value)}


def many_objects(_: Lab, draw: random.Random) -> tuple[Files, Files]:
    """5,000 ConfigMaps in 50 files."""
    files = {f"app/{part}.yaml": [objects.config_map(f"c{part}-{n}", token(draw)) for n in range(100 - (part == 0))]
             for part in range(50)}
    return files | marker("1"), marker("2")


def definition(kind: str, group: str, fields: int, draw: random.Random) -> dict:
    crd = objects.crd(kind, group)
    described = {token(draw): {"type": "string", "description": " ".join(token(draw) for _ in range(12))}
                 for _ in range(fields)}
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    schema["properties"] = {"spec": {"type": "object", "properties": described}}
    return crd


def many_definitions(_: Lab, draw: random.Random) -> tuple[Files, Files]:
    """300 CRDs in 30 groups, and one object of each."""
    kinds = [(f"Thing{n}x", f"g{n % 30}.example.com") for n in range(300)]
    files: Files = {f"app/{kind}.yaml": [definition(kind, group, 20, draw), objects.manifest(f"{group}/v1", kind, "one")]
                    for kind, group in kinds}
    return files | marker("1"), marker("2")


def large_chart(_: Lab, draw: random.Random) -> tuple[Files, Files]:
    """A chart like a monitoring stack's: 6 subcharts, 300 templates with helpers, and 2 MB of CRDs."""
    def chart(root: str, name: str, components: int) -> Files:
        values = {f"c{n}": {"settings": {token(draw): token(draw) for _ in range(60)}} for n in range(components)}
        helper = f'{{{{- define "{name}.labels" }}}}{{chart: {{{{ .Chart.Name | quote }}}}}}{{{{ end }}}}'
        files: Files = {f"{root}/Chart.yaml": {"apiVersion": "v2", "name": name, "version": "1.0.0"},
                        f"{root}/values.yaml": values, f"{root}/templates/_helpers.tpl": helper}
        for key in values:
            whole = f"{name}-{key}"
            settings = objects.manifest("v1", "ConfigMap", whole, data="SETTINGS")
            for thing in (settings, objects.service(whole), objects.deployment(whole, replicas=0)):
                thing["metadata"]["labels"] = "LABELS"
                text = yaml.safe_dump(thing).replace("LABELS", f'{{{{ include "{name}.labels" . }}}}')
                text = text.replace("SETTINGS", f"{{{{- toYaml .Values.{key}.settings | nindent 2 }}}}")
                files[f"{root}/templates/{key}-{thing['kind'].lower()}.yaml"] = text
        return files

    files = chart("app", "stack", 40)
    for n in range(6):
        files |= chart(f"app/charts/part{n}", f"part{n}", 10)
    files |= {f"app/crds/{n}.yaml": definition(f"Rule{n}x", "stack.example.com", 600, draw) for n in range(12)}
    path = "app/templates/marker.yaml"
    return files | {path: objects.config_map("marker", "1")}, {path: objects.config_map("marker", "2")}


def crowded_cluster(lab: Lab, draw: random.Random) -> tuple[Files, Files]:
    """100,000 ConfigMaps that nobody manages, in 100 namespaces, and an application of one."""
    def fill(namespace: str) -> None:
        lab.kube.apply(objects.manifest("v1", "Namespace", namespace))
        for n in range(1000):
            lab.kube.call("POST", lab.kube.path("ConfigMap", namespace), objects.config_map(f"c{n}", token(draw) * 20))

    lab.subject.stop(signal.SIGKILL)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fill, [f"crowd-{n}" for n in range(100)]))
    lab.subject.start()
    return marker("1"), marker("2")


INPUTS: dict[str, Callable[[Lab, random.Random], tuple[Files, Files]]] = {
    "objects": many_objects, "chart": large_chart, "crds": many_definitions, "crowd": crowded_cluster}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", nargs="+", choices=SUBJECTS, default=["tiphys", "argocd"])
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    args = parser.parse_args()
    results: dict[str, dict[str, float]] = {subject: {} for subject in args.subjects}
    for name in args.inputs:
        for subject, figures in results.items():
            with Lab(subject) as lab:
                Trial(lab, name, figures).run(*INPUTS[name](lab, random.Random(args.seed)))
            print(subject, {label: round(figure, 2) for label, figure in figures.items() if label.startswith(name)},
                  file=sys.stderr, flush=True)
    print(f"seed {args.seed}\n\n{table(results)}")


if __name__ == "__main__":
    main()
