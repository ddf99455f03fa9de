//! Tiphys and what it depends on, each piece ready to be broken.
//!
//! Tiphys has an API server of its own. The test and Kubernetes's controllers use another on the same etcd, so no event
//! is lost to the judge and the cluster goes on changing while Tiphys cannot see it.

use std::path::PathBuf;

use serde_json::json;
use tiphys_sandbox::{
    Api, ControlPlane, Disk, FaultProxy, Folder, Front, GitServer, Process, Repo, Tools, free_address, http_get,
    send_webhook, until,
};

use crate::harness::TIPHYS;

pub const HOME: &str = "argocd";
pub const TARGET: &str = "soak";

pub struct Rig {
    tiphys: Option<Process>,
    address: String,
    /// It has answered, so it has no excuse to exit.
    has_started: bool,
    api_server: Option<(Process, String)>,
    is_full: bool,
    pub api: Api,
    pub proxy: FaultProxy,
    pub git: Front,
    pub repo: Repo,
    pub disk: Disk,
    _git_server: GitServer,
    plane: ControlPlane,
    folder: Folder,
}

impl Rig {
    pub fn new() -> Self {
        let plane = ControlPlane::start(&Tools::fetch().unwrap()).unwrap();
        let (api, git_server) = (plane.api(), GitServer::start().unwrap());
        let mut rig = Self {
            tiphys: None,
            address: String::new(),
            has_started: false,
            api_server: None,
            is_full: false,
            proxy: FaultProxy::start(&plane).unwrap(),
            git: Front::start(git_server.address(), None).unwrap(),
            repo: git_server.repo("repo").unwrap(),
            disk: Disk::new().unwrap(),
            folder: Folder::new("soak").unwrap(),
            _git_server: git_server,
            api,
            plane,
        };
        rig.mend();
        tiphys_spec::crds().iter().for_each(|crd| rig.api.install_crd(crd).unwrap());
        let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        // The pause between self-heals is meant for a fight with another controller.
        let parameters = json!({"apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "argocd-cmd-params-cm", "namespace": HOME},
            "data": {"controller.self.heal.backoff.timeout.seconds": "0"}});
        for object in [namespace(HOME), namespace(TARGET), parameters] {
            rig.api.apply(&object, "soak").unwrap();
        }
        std::fs::write(rig.folder.path().join("kubeconfig"), rig.proxy.kubeconfig().to_string()).unwrap();
        until("the second API server", 2 * super::PATIENCE, || rig.has_api_server().then_some(())).unwrap();
        rig
    }

    pub fn repo_url(&self) -> String {
        format!("http://{}/repo.git", self.git.address())
    }

    /// Kills the one that runs, if any, and does not wait for the new one.
    pub fn start_tiphys(&mut self) {
        self.tiphys = None;
        (self.address, self.has_started) = (free_address().unwrap().to_string(), false);
        let mut command = self.disk.command(&std::env::var_os("SOAK_BINARY").map_or(TIPHYS.into(), PathBuf::from));
        command.args(["serve", "--insecure", "--listen", &self.address, "--metrics-listen", "127.0.0.1:0"]);
        command.arg("--data-dir").arg(self.disk.path().join("data"));
        command.env("KUBECONFIG", self.folder.path().join("kubeconfig")).env("PATH", self.plane.tools().search_path());
        self.tiphys = Some(Process::spawn(&mut command, self.folder.path().join("tiphys.log")).unwrap());
        self.set_full(self.is_full);
    }

    pub fn kill_api_server(&mut self) {
        self.api_server = None;
    }

    pub fn set_full(&mut self, full: bool) {
        if std::mem::replace(&mut self.is_full, full) || full {
            self.disk.set_full(full, self.tiphys.as_ref()).unwrap();
        }
    }

    /// A webhook that finds nobody listening is lost, as a real one is.
    pub fn announce(&self) {
        let push = json!({"ref": "refs/heads/main", "repository": {"clone_url": self.repo_url()}});
        let _ = send_webhook(&format!("http://{}/api/webhook", self.address), "push", &push);
    }

    /// Ends the faults that last. Tiphys also meets the API server while that starts.
    pub fn mend(&mut self) {
        if self.api_server.is_none() {
            let (_, url) = self.api_server.insert(self.plane.start_api_server().unwrap());
            self.proxy.lead_to(url);
        }
        self.git.set_dead(false);
        self.proxy.stall_watches(None);
        self.set_full(false);
    }

    /// Starts again what could not start, as a kubelet would.
    pub fn supervise(&mut self) -> Result<(), String> {
        // Another process may have taken its port.
        if self.api_server.take_if(|(server, _)| server.ensure_running().is_err()).is_some() {
            self.mend();
        }
        match self.tiphys.as_ref().unwrap().ensure_running() {
            Err(error) if self.has_started => return Err(error.to_string()),
            Err(_) if self.has_api_server() => self.start_tiphys(),
            Err(_) => {}
            Ok(()) => self.has_started = self.has_started || self.answers(),
        }
        Ok(())
    }

    pub fn is_whole(&self) -> bool {
        self.has_started && self.has_api_server()
    }

    fn answers(&self) -> bool {
        http_get(&format!("http://{}/healthz", self.address)).is_ok()
    }

    fn has_api_server(&self) -> bool {
        self.api_server.as_ref().is_some_and(|(_, url)| self.plane.is_ready(url))
    }

    /// Resident memory, without the pages of files, which only show how much of the program has run.
    pub fn memory_kib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.tiphys.as_ref().unwrap().id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    pub fn log_end(&self) -> String {
        let log = self.tiphys.as_ref().unwrap().log();
        let lines = Vec::from_iter(log.lines());
        lines[lines.len().saturating_sub(60)..].join("\n")
    }
}
