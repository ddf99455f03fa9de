//! What the demo runs on: a control plane, a Git repository and `tiphys serve`.

use std::{env, net::SocketAddr, path::PathBuf, process::Command, time::Duration};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tiphys_sandbox::{
    Api, ControlPlane, Error, Folder, GitServer, Process, Recorder, Repo, Tools, User, free_address, http_get,
    try_until,
};

/// Where Applications and settings live.
pub const NAMESPACE: &str = "argocd";
/// Where the examples are deployed.
pub const DESTINATION: &str = "default";

/// How long anything is waited for.
pub const PATIENCE: Duration = Duration::from_secs(90);
const LOG: &str = "tiphys.log";

/// Everything that runs. Dropping it stops and removes all of it, in the order of the fields.
pub struct Stage {
    tiphys: Process,
    /// The cluster.
    pub plane: ControlPlane,
    /// The example repository, empty at first.
    pub repo: Repo,
    /// Where Tiphys serves its metrics.
    pub metrics: SocketAddr,
    /// Where the notifications go.
    pub inbox: Recorder,
    /// Their bodies, as they arrive.
    pub notifications: std::sync::mpsc::Receiver<String>,
    address: SocketAddr,
    _git: GitServer,
    folder: Folder,
}

impl Stage {
    /// Returns once Tiphys is at work.
    pub fn start(tools: &Tools) -> Result<Self> {
        let git = GitServer::start()?;
        let repo = git.repo("example")?;
        let plane = ControlPlane::start(tools)?;
        install(&plane.api())?;

        let folder = Folder::new("demo")?;
        let (address, metrics) = (free_address()?, free_address()?);
        let mut serve = Command::new(env::current_exe().context("cannot find the tiphys program")?);
        serve.args(["serve", "--namespace", NAMESPACE, "--insecure"]);
        serve.args(["--listen", &address.to_string(), "--metrics-listen", &metrics.to_string()]);
        serve.arg("--data-dir").arg(folder.path().join("data")).env("TMPDIR", folder.path());
        serve.env("KUBECONFIG", plane.kubeconfig(User::Controller)).env("PATH", tools.search_path());
        // In a pod, these lead to the cluster around it.
        serve.env_remove("KUBERNETES_SERVICE_HOST").env_remove("KUBERNETES_SERVICE_PORT");
        let unproxied = env::var("no_proxy").or_else(|_| env::var("NO_PROXY"));
        let unproxied = unproxied.map_or("127.0.0.1".to_owned(), |hosts| format!("127.0.0.1,{hosts}"));
        serve.env("no_proxy", &unproxied).env("NO_PROXY", &unproxied);
        let tiphys = Process::spawn(&mut serve, folder.path().join(LOG))?;

        let (sender, notifications) = std::sync::mpsc::channel();
        let inbox = Recorder::start(move |request, _| {
            let _ = sender.send(request.body.clone());
            (200, Vec::new(), String::new())
        })?;
        let stage = Self { tiphys, plane, repo, metrics, inbox, notifications, address, _git: git, folder };
        try_until("Tiphys to start", PATIENCE, || {
            stage.ensure_running()?;
            Ok(http_get(&format!("http://{address}/healthz")).ok())
        })?;
        stage.wait_for("AppProject", NAMESPACE, "default", "to exist", |_| true)?;
        Ok(stage)
    }

    /// Where Tiphys writes its log.
    pub fn log_file(&self) -> PathBuf {
        self.folder.path().join(LOG)
    }

    /// The address of the UI and the API.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The password that Tiphys made for `admin`.
    pub fn password(&self) -> Result<String> {
        const SECRET: &str = "argocd-initial-admin-secret";
        self.wait_for("Secret", NAMESPACE, SECRET, "to exist", |_| true)?;
        let template = "--template={{.data.password | base64decode}}";
        Ok(self.plane.kubectl(&["get", "secret", SECRET, "--namespace", NAMESPACE, template])?)
    }

    /// Applies a YAML text in the controller's namespace.
    pub fn apply(&self, objects: &str) -> Result<()> {
        let file = format!("--filename={}", self.folder.write("objects.yaml", objects)?.display());
        self.plane.kubectl(&["apply", "--server-side", "--validate=false", "--namespace", NAMESPACE, &file])?;
        Ok(())
    }

    /// Tells Tiphys of the repository's new commits.
    pub fn announce(&self) -> Result<()> {
        Ok(self.repo.announce(&format!("{}/api/webhook", self.url()))?)
    }

    /// Fails if a server has stopped.
    pub fn ensure_running(&self) -> Result<(), Error> {
        self.plane.ensure_running().and_then(|()| self.tiphys.ensure_running())
    }

    /// Waits for an object to pass `check`. A time-out quotes the evidence, since it is about to be removed.
    pub fn wait_for(
        &self,
        kind: &str,
        namespace: &str,
        name: &str,
        goal: &str,
        check: impl Fn(&Value) -> bool,
    ) -> Result<()> {
        let mut last = Value::Null;
        let outcome = try_until(&format!("{kind} {name} {goal}"), PATIENCE, || {
            self.ensure_running()?;
            last = self.plane.api().get(kind, namespace, name)?.unwrap_or_default();
            Ok((!last.is_null() && check(&last)).then_some(()))
        });
        if let Err(timeout @ Error::Timeout { .. }) = outcome {
            bail!("{timeout}\nIts status: {}\nTiphys's log ends:\n{}", last["status"], self.tiphys.log_end());
        }
        Ok(outcome?)
    }
}

fn install(api: &Api) -> Result<()> {
    for crd in tiphys_spec::crds() {
        api.install_crd(&crd)?;
    }
    api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}), "tiphys-demo")?;
    // Repositories that the person adds send no webhook, so they are polled often.
    let settings = json!({"timeout.reconciliation": "10s", "timeout.reconciliation.jitter": "0s"});
    let parameters = json!({"applicationsetcontroller.enable.progressive.syncs": "true"});
    for (name, data) in [("argocd-cm", settings), ("argocd-cmd-params-cm", parameters)] {
        let metadata = json!({"name": name, "namespace": NAMESPACE, "labels": {"app.kubernetes.io/part-of": "argocd"}});
        api.apply(
            &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
            "tiphys-demo",
        )?;
    }
    Ok(())
}
