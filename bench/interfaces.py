"""Times every REST route and CLI command on each subject, and prints the medians in milliseconds.

    TIPHYS=target/release/tiphys ../shared/lab/lab run python bench/interfaces.py --apps 200 --subjects tiphys argocd

A round undoes what it writes. A stream is timed to its first message. The exit code is 1 if any call failed.
"""

import argparse
import base64
import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

import urllib3
from harness import fleet
from harness.bench import Run
from harness.gitserver import write_files
from harness.lab import IN_CLUSTER, PASSWORD, Lab, project
from harness.objects import ARGO, application, config_map, deployment, job, manifest, within
from harness.procs import until
from harness.subjects import NAMESPACE, SUBJECTS

type Json = Any

READS_PER_ROUND = 5
SMALL = 7
WEB = {"namespace": "{app}", "resourceName": "web", "group": "apps", "version": "v1", "kind": "Deployment"}
SPARE = {"namespace": "{app}", "resourceName": "spare", "version": "v1", "kind": "ConfigMap"}
HOST_KEY = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)


def application_set(name: str, url: str, members: int) -> Json:
    template = application(name + "-{{number}}", url, "small", "unused")
    return within(NAMESPACE, manifest("argoproj.io/v1alpha1", "ApplicationSet", name, spec={
        "generators": [{"list": {"elements": [{"number": str(n)} for n in range(members)]}}],
        "template": {"metadata": {"name": template["metadata"]["name"]}, "spec": template["spec"]}}))


class Timer:
    """Makes calls and keeps their times. A `{word}` in a call is filled from `names`."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.native = lab, lab.subject.name == "tiphys"
        self.names = {"app": "small", "server": f"127.0.0.1:{lab.subject.api_port}", "password": PASSWORD}
        self.times: dict[str, list[float]] = defaultdict(list)
        self.faults: dict[str, str] = {}
        self.requests: set[str] = set()

    def time(self, label: str, call: Callable[[], tuple[bool, str]]) -> str | None:
        label = label.replace("{app}", self.names["app"])
        start = time.perf_counter()
        try:
            good, output = call()
        except (urllib3.exceptions.HTTPError, subprocess.TimeoutExpired) as error:
            good, output = False, type(error).__name__
        self.times[label].append((time.perf_counter() - start) * 1000)
        if not good:
            self.faults.setdefault(label, " ".join(output.split())[:300])
        return output if good else None

    def rest(self, route: str, body: Json = None, /, **query: str) -> Json:
        """A path without a leading slash is below /api/v1. A body of bytes is sent as it is."""
        verb, path, *_ = route.split()
        path = path if path.startswith("/") else f"/api/v1/{path}"
        target = path.format_map({key: quote(value, safe="") for key, value in self.names.items()})
        if query:
            target += "?" + urlencode({key: value.format_map(self.names) for key, value in query.items()})

        self.requests.add(f"{verb} {target.partition('?')[0]}")
        streams = "/stream/" in path or path.endswith("/logs")
        sent = body if isinstance(body, bytes | None) else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.lab.token}", "Content-Type": "application/json"}

        def call() -> tuple[bool, str]:
            reply = urllib3.request(verb, f"http://{self.names['server']}{target}", body=sent, headers=headers,
                                    preload_content=not streams, retries=False, timeout=120)
            text = (next(iter(reply), b"") if streams else reply.data).decode()
            reply.close()
            good = reply.status == 200 and (not streams or text.startswith('{"result"'))
            return good, text if good else f"status {reply.status}: {text}"

        output = self.time(route, call)
        return json.loads(output) if output else None

    def get(self, *paths: str, **query: str) -> None:
        for path in paths:
            for _ in range(READS_PER_ROUND):
                if self.rest(f"GET {path}", **query) is None:
                    break

    def command(self, line: str, run: Callable[..., subprocess.CompletedProcess[str]], code: int = 0) -> str | None:
        def call() -> tuple[bool, str]:
            done = run(*(word.format_map(self.names) for word in line.split()[1:]))
            good = done.returncode == code
            return good, done.stdout if good else f"exit code {done.returncode}: {done.stderr or done.stdout}"

        return self.time(line, call)

    def argocd(self, *lines: str) -> None:
        for line in lines:
            self.command(f"argocd {line}", partial(self.lab.cli, check=False))

    def tiphys(self, *lines: str, code: int = 0) -> None:
        def run(*args: str) -> subprocess.CompletedProcess[str]:
            login = {"ARGOCD_SERVER": self.names["server"], "ARGOCD_AUTH_TOKEN": self.lab.token,
                     "ARGOCD_OPTS": "--plaintext"}
            return subprocess.run([self.lab.subject.binary, *args], env=self.lab.subject.env | login, text=True,
                                  capture_output=True, timeout=300)

        for line in lines if self.native else ():
            self.command(f"tiphys {line}", run, code)


class Tour(Timer):
    """The calls, and what they need beside the lab's fleet.

    `native` guards what Argo CD lacks or cannot answer here: streams that are silent until a change, a diff without
    live objects, a registry of static files, and two routes in whose path it leaves a URL escaped.
    """

    def __init__(self, run: Run, objects: int) -> None:
        super().__init__(run.lab)
        self.kube, self.repo, self.folder = run.kube, run.lab.git.repo("extra"), run.lab.folder
        self.names |= {"repo": self.repo.url, "fleet": run.repo.url, "cluster": self.lab.cluster.url,
                       "in_cluster": IN_CLUSTER, "clone": str(self.repo.folder), "fleet_clone": str(run.repo.folder),
                       "files": str(self.folder), "patch": '{"metadata":{"labels":{"patched":"yes"}}}'}
        self.publish_chart()
        self.add_applications(objects, run.seed)
        self.add_credentials()
        run.repo.git("checkout", "-q", "-b", "proposal")
        write_files(run.repo.folder, fleet.files(0, "proposed", run.seed))
        write_files(self.folder, {"fleet.yaml": self.kube.list("Application"),
                                  "editor": '#!/bin/sh\necho "#" >> "$1"\n',
                                  "set.yaml": application_set("passing", self.repo.url, 1)})
        (self.folder / "editor").chmod(0o755)
        os.environ |= {"EDITOR": str(self.folder / "editor"), "KUBECONFIG": str(self.lab.cluster.kubeconfig("lab"))}
        run.quiet()

    def tool(self, line: str) -> str:
        return subprocess.run(line.split(), cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def publish_chart(self) -> None:
        """As a Helm repository and as a registry, both of static files."""
        served = self.lab.git.folder
        write_files(self.folder / "chart", {"Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
                                            "templates/all.yaml": config_map("chart")})
        self.tool(f"helm package chart --destination {served}/charts")
        self.tool(f"helm repo index {served}/charts")
        image = json.dumps({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json",
                            "layers": []})
        digest = "sha256:" + hashlib.sha256(image.encode()).hexdigest()
        write_files(served / "v2/web", {"tags/list": '{"tags": ["1.0.0"]}', f"manifests/{digest}": image})
        self.names |= {"charts": f"{self.lab.git.url}/charts", "digest": digest,
                       "registry": self.lab.git.url.replace("http", "oci") + "/web"}
        for name, data in {"charts": {"type": "helm"},
                           "registry": {"type": "oci", "insecureOCIForceHttp": "true"}}.items():
            secret = within(NAMESPACE, manifest("v1", "Secret", name,
                                                stringData=data | {"name": name, "url": self.names[name]}))
            secret["metadata"]["labels"] = {ARGO + "secret-type": "repository"}
            self.kube.apply(secret)

    def add_applications(self, objects: int, seed: int) -> None:
        pool = [deployment("web"), config_map("spare")]
        pool += [thing for index in range(objects // 5 + 1) for thing in fleet.objects(index, "first", seed)]
        self.names["revision"] = self.repo.commit({"small/all.yaml": pool[:SMALL], "large/all.yaml": pool[:objects],
                                                   "stuck/hook.yaml": job("hook", "stuck", {ARGO + "hook": "PreSync"}),
                                                   "stuck/all.yaml": config_map("never")})
        for name in ("small", "large", "stuck"):
            self.kube.apply(manifest("v1", "Namespace", name))
            self.kube.apply(application(name, self.repo.url, name, name))
            write_files(self.folder, {f"{name}.yaml": application(name, self.repo.url, name, name)})
        for name in ("small", "large"):
            self.start_sync(name)
            self.settle(name)
        for name, source in {"chart": {"repoURL": self.names["charts"], "chart": "web", "targetRevision": "1.0.0"},
                             "image": {"repoURL": self.names["registry"], "path": ".",
                                       "targetRevision": self.names["digest"]}}.items():
            self.kube.apply(application(name, "", "", "unused", source=source))
        self.kube.apply(application("several", "", "", "unused", source=None,
                                    sources=[{"repoURL": self.repo.url, "path": "small"}]))
        self.kube.apply(application_set("standing", self.repo.url, 2))

    def add_credentials(self) -> None:
        (self.folder / "gpg").mkdir(0o700)
        self.tool("gpg --homedir gpg --batch --passphrase= --quick-generate-key bench@example.com ed25519")
        self.tool("gpgconf --homedir gpg --kill gpg-agent")
        self.gpg_key = self.tool("gpg --homedir gpg --armor --export")
        self.names["key"] = self.tool("gpg --homedir gpg --list-keys --with-colons").split("\npub:")[1].split(":")[3]
        # `argocd cluster add` waits for this token, and the lab has no controller that would issue it.
        self.kube.apply(within("kube-system", manifest(
            "v1", "Secret", "argocd-manager-long-lived-token", {"kubernetes.io/service-account.name": "argocd-manager"},
            type="kubernetes.io/service-account-token", stringData={"token": self.lab.cluster.tokens["subject"]})))

    def stored(self, name: str, kind: str = "Application") -> Json:
        return self.kube.get(kind, NAMESPACE, name)

    def start_sync(self, name: str) -> None:
        self.kube.patch("Application", NAMESPACE, name, {"operation": {"sync": {}}})

    def settle(self, name: str, phase: str = "Succeeded") -> None:
        def reached() -> bool:
            app = self.stored(name)
            status = app["status"]
            return status["operationState"]["phase"] == phase and ("operation" in app) == (phase == "Running") and (
                phase != "Succeeded" or (status["sync"]["status"], status["health"]["status"]) == ("Synced", "Healthy"))

        until(reached, f"the sync of {name} to be {phase}", 600 if name == "large" else 60)

    def gone(self, name: str, kind: str = "Application") -> None:
        until(lambda: self.stored(name, kind) is None, f"{name} to go")

    def reads(self, app: str) -> None:
        self.names |= {"app": app, "pod": self.kube.list("Pod", app)[0]["metadata"]["name"],
                       "manifest": json.dumps(within(app, config_map("spare", "2")))}
        parts = ["", "?refresh=normal", "?refresh=hard", "/events", "/syncwindows", "/revisions/{revision}/metadata",
                 "/manifests", "/managed-resources", "/resource-tree", "/links"]
        self.get(*("applications/{app}" + part for part in parts), "stream/applications?name={app}")
        self.get(*("applications/{app}/" + part
                   for part in ("resource", "resource/actions", "resource/links", "logs")), **WEB)
        self.get("applications/{app}/pods/{pod}/logs", namespace=app)
        if self.native:
            self.get("applications/{app}/plan", "applications/{app}/why", "stream/applications/{app}/resource-tree")
            self.get("applications/{app}/server-side-diff", targetManifests="{manifest}")
            self.rest("POST applications/{app}/plan", {"prune": False})
            archive = subprocess.check_output(["git", "archive", "--format=tar.gz", "HEAD", app], cwd=self.repo.folder)
            upload = [{"query": {"name": app, "checksum": hashlib.sha256(archive).hexdigest()}},
                      {"chunk": {"chunk": base64.b64encode(archive).decode()}}]
            self.rest("POST applications/manifestsWithFiles ({app})", "\n".join(map(json.dumps, upload)).encode())
        self.argocd("app get {app}", "app get {app} --output tree", "app diff {app}", "app history {app}",
                    "app manifests {app}", "app resources {app}", "app logs {app}", "app wait {app}",
                    "app get-resource {app} --kind ConfigMap --resource-name spare",
                    "app actions list {app} --kind Deployment --resource-name web")
        self.tiphys("plan {app}", "why {app}", "render {files}/{app}.yaml --repo {clone}",
                    "health {clone}/{app}/all.yaml")

    def writes(self, app: str) -> None:
        self.names["app"] = app
        declared = application(app, self.repo.url, app, app)
        self.rest("PUT applications/{app}", declared)
        self.rest("PUT applications/{app}/spec", declared["spec"] | {"revisionHistoryLimit": 9})
        self.rest("PATCH applications/{app}", {"patch": self.names["patch"], "patchType": "merge"})
        self.rest("POST applications/{app}/resource", self.names["patch"],
                  patchType="application/merge-patch+json", **SPARE)
        self.rest("POST applications/{app}/resource/actions", "restart", **WEB)
        self.rest("POST applications/{app}/resource/actions/v2", WEB | {"namespace": app, "action": "restart"})
        self.rest("DELETE applications/{app}/resource", **SPARE)
        self.rest("POST applications/{app}/sync", {})
        self.settle(app)
        self.names["id"] = str(self.stored(app)["status"]["history"][-1]["id"])
        self.rest("POST applications/{app}/rollback", {"id": int(self.names["id"])})
        self.settle(app)
        self.argocd("app set {app} --sync-option Validate=false", "app patch {app} --type merge --patch {patch}",
                    "app edit {app}", "app confirm-deletion {app}",
                    "app patch-resource {app} --kind ConfigMap --resource-name spare --patch {patch}",
                    "app actions run {app} restart --kind Deployment --resource-name web",
                    "app delete-resource {app} --kind ConfigMap --resource-name spare", "app sync {app}")
        self.settle(app)
        self.argocd("app rollback {app} {id}")
        self.settle(app)

    def applications(self) -> None:
        self.get("applications", "stream/applications", "applications/chart/revisions/1.0.0/chartdetails")
        if self.native:
            self.get("stream/summaries", "applications/image/revisions/{digest}/ocimetadata")
        self.rest("POST applications", application("passing", self.repo.url, "small", "unused"))
        self.rest("DELETE applications/passing")
        self.gone("passing")
        self.argocd("app list", "app create passing --repo {fleet} --path apps/app-0002 --dest-server {in_cluster} "
                    "--dest-namespace unused --nameprefix a-", "app unset passing --nameprefix",
                    "app delete passing --yes", "app add-source several --repo {repo} --path stuck",
                    "app remove-source several --source-position 2")
        self.gone("passing")
        for terminate in (partial(self.rest, "DELETE applications/stuck/operation"),
                          partial(self.argocd, "app terminate-op stuck")):
            self.start_sync("stuck")
            self.settle("stuck", "Running")
            until(lambda: self.kube.get("Job", "stuck", "hook"), "the hook")
            terminate()
            self.settle("stuck", "Failed")

    def sets(self) -> None:
        self.get("applicationsets", "applicationsets/standing", "applicationsets/standing/resource-tree",
                 "applicationsets/standing/events")
        self.rest("POST applicationsets/generate", {"applicationSet": application_set("passing", self.repo.url, 6)})
        self.rest("POST applicationsets", application_set("passing", self.repo.url, 6))
        until(lambda: self.stored("passing-5"), "the set's applications")
        if self.native:
            self.get("stream/applicationsets")
            self.kube.apply(application_set("passing", self.repo.url, 0))
            waiting = until(lambda: [it for it in self.stored("passing", "ApplicationSet")["status"]["conditions"]
                                     if (it["type"], it["status"]) == ("DeletionWithheld", "True")], "withholding")
            self.rest("POST applicationsets/passing/approve", {"approval": waiting[0]["message"]})
        self.rest("DELETE applicationsets/passing")
        self.gone("passing", "ApplicationSet")
        self.argocd("appset list", "appset get standing", "appset generate {files}/set.yaml",
                    "appset create {files}/set.yaml",
                    "appset delete passing --yes")
        self.gone("passing", "ApplicationSet")

    def projects(self) -> None:
        self.names["daily"] = "0 0 * * *"
        self.rest("POST projects", {"project": project("passing")})
        self.get("projects", *("projects/passing" + part
                               for part in ("", "/detailed", "/globalprojects", "/events", "/syncwindows", "/links")))
        changed = self.stored("passing", "AppProject")
        changed["spec"]["roles"] = [{"name": "ci"}]
        self.rest("PUT projects/passing", {"project": changed})
        self.rest("POST projects/passing/roles/ci/token", {})
        self.names["iat"] = self.issued_at()
        self.rest("DELETE projects/passing/roles/ci/token/{iat}")
        self.rest("DELETE projects/passing")
        self.gone("passing", "AppProject")

        self.argocd("proj create passing", "proj list", "proj get passing", "proj set passing --description text",
                    "proj edit passing", "proj role create passing ci")
        for subject in ("destination passing {in_cluster} web", "orphaned-ignore passing apps Deployment",
                        "destination-service-account passing {in_cluster} web deployer", "signature-key passing {key}",
                        "source passing {repo}", "source-namespace passing web"):
            self.argocd(f"proj add-{subject}", f"proj remove-{subject}")
        for subject in ("policy passing ci --action get --permission allow --object *", "group passing ci team"):
            self.argocd(f"proj role add-{subject}", f"proj role remove-{subject}")
        self.argocd(*(f"proj {verb}-resource passing example.com Thing"
                      for verb in ("allow-cluster", "deny-cluster", "deny-namespace", "allow-namespace")),
                    "proj windows add passing --kind allow --schedule {daily} --duration 1h --applications *",
                    "proj windows list passing", "proj windows update passing 0 --duration 2h",
                    "proj windows enable-manual-sync passing 0", "proj windows disable-manual-sync passing 0",
                    "proj windows delete passing 0", "proj role list passing", "proj role get passing ci",
                    "proj role create-token passing ci", "proj role list-tokens passing ci")
        self.names["iat"] = self.issued_at()
        self.argocd("proj role delete-token passing ci {iat}", "proj role delete passing ci", "proj delete passing")
        self.gone("passing", "AppProject")

    def issued_at(self) -> str:
        return str(self.stored("passing", "AppProject")["spec"]["roles"][0]["jwtTokens"][0]["iat"])

    def repositories(self) -> None:
        url = self.names["fleet"]
        self.rest("POST repositories", {"repo": url})
        self.rest("PUT repositories/{fleet}", {"repo": url, "name": "fleet"})
        self.rest("POST repositories/{fleet}/appdetails", {"appName": "app-0004", "appProject": "fleet", "source": {
            "repoURL": url, "path": "apps/app-0004", "targetRevision": "main"}})
        self.get("repositories", "repositories/{fleet}", "repositories/{fleet}/refs",
                 "repositories/{charts}/helmcharts",
                 "repositories/{registry}/oci-tags")
        self.get("repositories/{fleet}/apps", revision="main", appName="app-0004", appProject="fleet")
        self.rest("DELETE repositories/{fleet}")
        self.argocd("repo add {fleet}", "repo list", "repo get {fleet}", "repo rm {fleet}")

        self.names["prefix"] = f"{self.lab.git.url}/lab/private"
        login = {"url": self.names["prefix"], "username": "reader", "password": "one"}
        self.rest("POST repocreds", login)
        if self.native:
            self.rest("PUT repocreds/{prefix}", login | {"password": "two"})
            self.rest("POST repositories/{fleet}/validate", url)
        self.get("repocreds")
        self.rest("DELETE repocreds/{prefix}")
        self.rest("POST certificates", {"items": [{"serverName": "localhost", "certType": "ssh",
                                                   "certSubType": "ssh-ed25519",
                                                   "certData": base64.b64encode(base64.b64encode(HOST_KEY)).decode()}]})
        self.get("certificates")
        self.rest("DELETE certificates", hostNamePattern="localhost", certType="ssh")
        self.rest("POST gpgkeys", {"keyData": self.gpg_key})
        self.get("gpgkeys", "gpgkeys/{key}")
        self.rest("DELETE gpgkeys", keyID="{key}")

    def clusters(self) -> None:
        cluster = {"server": self.names["cluster"], "name": "second", "config": {
            "bearerToken": self.lab.cluster.tokens["subject"],
            "tlsClientConfig": {"caData": self.lab.cluster.ca_data()}}}
        self.rest("POST clusters", cluster)
        self.rest("PUT clusters/{cluster}", cluster | {"labels": {"tier": "test"}})
        self.get("clusters", "clusters/{cluster}")
        self.rest("POST clusters/{cluster}/invalidate-cache")
        self.rest("DELETE clusters/{cluster}")
        self.argocd("cluster add lab --yes", "cluster list", "cluster get {cluster}",
                    "cluster set lab --label tier=test", "cluster rm lab --yes")

    def accounts(self) -> None:
        self.get("account", "account/viewer", "account/can-i/applications/get/*", "session/userinfo")
        if self.native:
            self.rest("POST account/can-i", {"questions": [{"resource": "applications", "action": "get",
                                                            "subresource": "*"}]})
        self.rest("POST account/viewer/token", {"id": "bench"})
        self.rest("DELETE account/viewer/token/bench")
        self.rest("PUT account/password", {"name": "viewer", "currentPassword": PASSWORD, "newPassword": PASSWORD})
        self.rest("POST session", {"username": "admin", "password": PASSWORD})
        self.argocd("login {server} --username admin --password {password}", "account session-token", "account list",
                    "account get --account viewer", "account get-user-info", "account can-i get applications *",
                    "account generate-token --account viewer --id bench", "account delete-token --account viewer bench",
                    "account update-password --account viewer --current-password {password} --new-password {password}",
                    "account bcrypt --password {password}")
        self.rest("DELETE session")
        self.lab.token = self.lab.login("admin")

    def others(self) -> None:
        self.get("/api/version", "settings", "settings/plugins",
                 *(f"notifications/{kind}" for kind in ("triggers", "services", "templates")))
        self.argocd("version --client")
        self.tiphys("crds", "manifests --standalone", "completions bash", "check")
        self.tiphys("plan --base main --repo {fleet_clone} --repo-url {fleet} --root {files}/fleet.yaml", code=1)

    def round(self) -> None:
        parts = {f"{part.__name__} of {app}": partial(part, app)
                 for app in ("small", "large") for part in (self.reads, self.writes)}
        parts |= {part.__name__: part for part in (self.others, self.applications, self.sets, self.projects,
                                                   self.repositories, self.clusters, self.accounts)}
        for name, part in parts.items():
            try:
                part()
            except (AssertionError, LookupError, TypeError) as error:
                self.faults.setdefault(f"the rest of the {name}", repr(error))

    def untimed(self) -> list[str]:
        paths = self.lab.rest("GET", "/swagger.json").json()["paths"]
        routes = (f"{verb.upper()} {path}" for path, verbs in paths.items() for verb in verbs)
        return [route for route in routes
                if not any(re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", route), request) for request in self.requests)]


def table(tours: list[Tour]) -> str:
    """With two subjects, the ratio is the second's time over the first's."""
    pair = len(tours) == 2
    rows = [["Median, ms", *(tour.lab.subject.name for tour in tours), *["ratio"] * pair],
            ["---"] * (1 + len(tours) + pair)]
    for label in dict.fromkeys(label for tour in tours for label in tour.times):
        medians = [statistics.median(tour.times[label]) if label in tour.times and label not in tour.faults else None
                   for tour in tours]
        cells = [f"{median:.1f}" if median else "**failed**" * (label in tour.faults)
                 for tour, median in zip(tours, medians, strict=True)]
        rows.append([f"`{label}`", *cells, *[f"{medians[-1] / medians[0]:.1f}x" if all(medians) else ""] * pair])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--subjects", nargs="+", choices=SUBJECTS, default=["tiphys"])
    parser.add_argument("--apps", type=int, default=20)
    parser.add_argument("--objects", type=int, default=1000, help="of the application `large`")
    parser.add_argument("--rounds", type=int, default=3,
                        help=f"each makes a GET {READS_PER_ROUND} times, and other calls once")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.apps < 5 or args.objects < SMALL or args.rounds < 1:
        parser.error(f"the least is --apps 5 --objects {SMALL} --rounds 1")
    tours, notes = [], []
    for subject in args.subjects:
        with Lab(subject) as lab:
            run = Run(lab, args.apps, args.seed)
            run.cold()
            for stop in run.stops:
                stop.set()
            tour = Tour(run, args.objects)
            for number in range(args.rounds):
                print(f"{subject}: round {number + 1}", file=sys.stderr, flush=True)
                tour.round()
            tours.append(tour)
            notes += [f"- Not timed on {subject}: `{route}`" for route in tour.untimed()]
            notes += [f"- **Failed** on {subject}: `{label}`: {fault}" for label, fault in tour.faults.items()]
    print(f"{args.apps} applications, `small` with {SMALL} objects and `large` with {args.objects}; seed {args.seed}",
          table(tours), "\n".join(notes), sep="\n\n")
    sys.exit(any(tour.faults for tour in tours))


if __name__ == "__main__":
    main()
