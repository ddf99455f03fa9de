//! Starts etcd, kube-apiserver and kube-controller-manager.

use std::{path::PathBuf, process::Command, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::{
    Api, AuditMark, Error, Folder, Process, Request, Result, Tools, audit,
    error::During,
    free_address, kubelet,
    net::{Task, loopback_certificate},
    process::output_of,
    try_until,
    watchdog::random_hex,
};

const START_LIMIT: Duration = Duration::from_secs(180);

/// etcd has no login, so it listens only on sockets in the private folder. It wants their names to look like
/// `host:port`.
const ETCD: &[&str] = &[
    "--data-dir=etcd",
    "--listen-client-urls=unix://etcd-client:0",
    "--advertise-client-urls=unix://etcd-client:0",
    "--listen-peer-urls=unix://etcd-peer:0",
    "--initial-advertise-peer-urls=unix://etcd-peer:0",
    "--initial-cluster=default=unix://etcd-peer:0",
    "--heartbeat-interval=10",
    "--election-timeout=100",
    "--unsafe-no-fsync",
];

const API_SERVER: &[&str] = &[
    "--etcd-servers=unix://etcd-client:0",
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=server.crt",
    "--tls-private-key-file=server.key",
    "--token-auth-file=tokens.csv",
    "--client-ca-file=clients.crt",
    "--authorization-mode=RBAC",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--service-account-issuer=https://sandbox.invalid",
    "--service-account-key-file=accounts.pub",
    "--service-account-signing-key-file=accounts.key",
    "--allow-privileged",
    // These wait for controllers that do not run here.
    "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
    "--audit-policy-file=audit-policy.json",
    "--audit-log-path=audit.log",
    // Rotation would invalidate marks.
    "--audit-log-maxsize=100000",
];

const CONTROLLER_MANAGER: &[&str] = &[
    "--kubeconfig=admin.kubeconfig",
    "--leader-elect=false",
    "--secure-port=0",
    "--controllers=deployment,replicaset,statefulset,daemonset,job,garbagecollector,namespace,serviceaccount,\
     clusterrole-aggregation,serviceaccount-token",
    "--service-account-private-key-file=accounts.key",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
];

/// Who calls the API server. Both may do anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// The test or the person: [`ControlPlane::api`] and [`ControlPlane::kubectl`] act as this user.
    Admin,
    /// The program under test. Only its requests are in [`ControlPlane::requests_since`].
    Controller,
}

impl User {
    fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Controller => "controller",
        }
    }
}

/// A cluster whose one node is a stand-in.
///
/// No container runs. A pod whose first image starts with `stuck` stays Pending, one with `fail` fails or
/// crash-loops, and any other succeeds or becomes ready. Each has a made-up log.
#[derive(Debug)]
pub struct ControlPlane {
    // Dropped in this order: the folder goes last.
    _kubelet: [Task; 2],
    servers: [Process; 3],
    api: Api,
    url: String,
    tools: Tools,
    client_identity: [String; 2],
    folder: Folder,
}

impl ControlPlane {
    /// Starts an empty cluster, and returns once it takes requests.
    pub fn start(tools: &Tools) -> Result<Self> {
        // Another process may take the free port before the API server does.
        for _ in 0..2 {
            match Self::start_once(tools) {
                Err(Error::Exited { .. }) => {}
                outcome => return outcome,
            }
        }
        Self::start_once(tools)
    }

    fn start_once(tools: &Tools) -> Result<Self> {
        let folder = Folder::new("cluster")?;
        let spawn = |program: &str, flags: &[&str]| spawn(tools, &folder, program, flags);
        let etcd = spawn("etcd", ETCD)?;
        let address = free_address()?;
        let url = format!("https://{address}");
        let api = write_configuration(&folder, &url)?;
        let clients = crate::Authority::new()?;
        folder.write("clients.crt", &clients.own()[0])?;
        let client_identity = clients.issue()?;
        // A first connection that fails costs the API server a second of back-off.
        try_until("etcd to start", START_LIMIT, || {
            etcd.ensure_running()?;
            Ok(folder.path().join("etcd-client:0").exists().then_some(()))
        })?;
        let port = format!("--secure-port={}", address.port());
        let api_server = spawn("kube-apiserver", &[API_SERVER, &[&port]].concat())?;
        try_until("kube-apiserver to start", START_LIMIT, || {
            etcd.ensure_running()?;
            api_server.ensure_running()?;
            let answers = |path| api.call("GET", path, "", None).is_ok();
            Ok((answers("/api/v1/namespaces/default") && answers("/readyz")).then_some(()))
        })?;
        let servers = [spawn("kube-controller-manager", CONTROLLER_MANAGER)?, api_server, etcd];
        let kubelet = kubelet::start(&api)?;
        Ok(Self { _kubelet: kubelet, servers, api, url, tools: tools.clone(), client_identity, folder })
    }

    /// Starts one more API server on the same storage, for a test to kill, and gives its address at once, before it
    /// takes requests. The rest of the plane does not use it, and its requests are in no audit log.
    pub fn start_api_server(&self) -> Result<(Process, String)> {
        let address = free_address()?;
        let port = format!("--secure-port={}", address.port());
        let flags = Vec::from_iter(API_SERVER.iter().copied().filter(|it| !it.starts_with("--audit")).chain([&*port]));
        Ok((spawn(&self.tools, &self.folder, "kube-apiserver", &flags)?, format!("https://{address}")))
    }

    /// Whether the API server at `url`, one of this plane's, takes requests.
    pub fn is_ready(&self, url: &str) -> bool {
        self.api.at(url).call("GET", "/readyz", "", None).is_ok()
    }

    /// A client, as [`User::Admin`].
    pub fn api(&self) -> Api {
        self.api.clone()
    }

    /// The API server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The programs that it was started from.
    pub fn tools(&self) -> &Tools {
        &self.tools
    }

    /// The path of a self-contained kubeconfig, in JSON, whose namespace is `default`.
    pub fn kubeconfig(&self, user: User) -> PathBuf {
        self.folder.path().join(kubeconfig_name(user))
    }

    /// A client certificate and its key, in PEM, for the user `127.0.0.1`, who has no rights.
    pub fn client_identity(&self) -> &[String; 2] {
        &self.client_identity
    }

    /// Runs kubectl as [`User::Admin`], and gives what it printed.
    pub fn kubectl(&self, args: &[&str]) -> Result<String> {
        let mut kubectl = Command::new(self.tools.path("kubectl"));
        kubectl.args(args).env_clear().env("HOME", self.folder.path()).env("PATH", self.tools.search_path());
        output_of(kubectl.env("KUBECONFIG", self.kubeconfig(User::Admin)))
    }

    /// Fails with the end of its log if one of the servers has stopped.
    pub fn ensure_running(&self) -> Result<()> {
        self.servers.iter().try_for_each(Process::ensure_running)
    }

    /// The present moment, for [`Self::requests_since`].
    pub fn audit_mark(&self) -> Result<AuditMark> {
        audit::mark(&self.audit_log()).during("read the audit log")
    }

    /// The requests of [`User::Controller`] since `mark`: watches when they start, others just after their reply.
    pub fn requests_since(&self, mark: AuditMark) -> Result<Vec<Request>> {
        audit::since(&self.audit_log(), mark).during("read the audit log")
    }

    fn audit_log(&self) -> PathBuf {
        self.folder.path().join("audit.log")
    }
}

fn spawn(tools: &Tools, folder: &Folder, program: &str, flags: &[&str]) -> Result<Process> {
    let mut command = Command::new(tools.path(program));
    command.args(flags).env_clear().current_dir(folder.path());
    Process::spawn(&mut command, folder.path().join(format!("{program}.log")))
}

fn kubeconfig_name(user: User) -> String {
    format!("{}.kubeconfig", user.name())
}

/// Writes the files that the flags name, and gives a client for the server that will read them.
fn write_configuration(folder: &Folder, url: &str) -> Result<Api> {
    let server = loopback_certificate()?;
    let certificate = server.cert.pem();
    folder.write("server.crt", &certificate)?;
    folder.write("server.key", server.signing_key.serialize_pem())?;
    let accounts = rcgen::KeyPair::generate().during("make a key")?;
    folder.write("accounts.key", accounts.serialize_pem())?;
    folder.write("accounts.pub", accounts.public_key_pem())?;
    folder.write("audit-policy.json", audit::policy(User::Controller.name()).to_string())?;

    let admin_token = random_hex::<24>()?;
    let mut tokens = String::new();
    for (user, token) in [(User::Admin, &admin_token), (User::Controller, &random_hex::<24>()?)] {
        let name = user.name();
        tokens += &format!("{token},{name},{name},system:masters\n");
        let cluster = json!({"server": url, "certificate-authority-data": BASE64_STANDARD.encode(&certificate)});
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "tiphys-sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "tiphys-sandbox", "context": {"cluster": "sandbox", "user": name}}],
        });
        folder.write(&kubeconfig_name(user), kubeconfig.to_string())?;
    }
    folder.write("tokens.csv", tokens)?;
    Api::new(url, &certificate, &admin_token)
}
