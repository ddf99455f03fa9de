//! Gitea on loopback: an OCI registry, a Helm repository and a Git server with LFS, behind TLS and a login.

use std::{
    net::SocketAddr,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::Command,
    time::Duration,
};

use reqwest::Method;

use crate::{
    Authority, Folder, Front, Kit, Process, Result, Tls, Tools,
    error::During,
    free_address, http_get,
    net::{block_on, local_client, send},
    output_of, try_until,
};

const START_LIMIT: Duration = Duration::from_secs(120);
/// The user and group `nobody`.
const NOBODY: u32 = 65534;

/// A running forge with one user.
pub struct Forge {
    _process: Process,
    front: Front,
    plain: SocketAddr,
    ssh: SocketAddr,
    authority: String,
    tools: Tools,
    folder: Folder,
}

impl Forge {
    /// The user, who also owns everything.
    pub const USER: &str = "team";
    /// The user's password.
    pub const PASSWORD: &str = "the-forge-password";

    /// Starts one, after downloading it if need be.
    pub fn start() -> Result<Self> {
        // A key pair would take seconds to make.
        Self::start_signing_with("HS256")
    }

    pub(crate) fn start_signing_with(algorithm: &str) -> Result<Self> {
        let (tools, folder, authority) = (Tools::fetch_kit(Kit::Forge)?, Folder::new("forge")?, Authority::new()?);
        let (plain, ssh) = (free_address()?, free_address()?);
        let front = Front::start(plain, Some(Tls { identity: authority.issue()?, clients: None }))?;
        let [authority, _] = authority.own();
        folder.write("authority.pem", &authority)?;
        let config = folder.write("app.ini", config(front.address(), plain.port(), ssh.port(), algorithm))?;
        // Gitea refuses to run as root, and another user cannot reach root's cache folder.
        let is_root = rustix::process::geteuid().is_root();
        let program = if is_root { folder.path().join("gitea") } else { tools.path("gitea") };
        if is_root {
            // By another process: a child forked while this one had the copy open would keep it from being run.
            output_of(Command::new("cp").arg(tools.path("gitea")).arg(&program))?;
            for path in [&program, &config, folder.path()] {
                chown(path, Some(NOBODY), Some(NOBODY)).during(format!("give {} to nobody", path.display()))?;
            }
        }
        let gitea = |arguments: &str| {
            let mut gitea = Command::new(&program);
            if is_root {
                gitea.uid(NOBODY).gid(NOBODY);
            }
            gitea.current_dir(folder.path());
            gitea.env_clear().env("PATH", tools.search_path()).env("HOME", folder.path()).env("USER", "git");
            gitea.arg("--work-path").arg(folder.path()).arg("--config").arg(&config).args(arguments.split(' '));
            gitea
        };
        output_of(&mut gitea("migrate"))?;
        let login = format!("--username {} --password {}", Self::USER, Self::PASSWORD);
        output_of(&mut gitea(&format!(
            "admin user create {login} --email a@example.com --must-change-password=false"
        )))?;
        let process = Process::spawn(&mut gitea("web"), folder.path().join("gitea.log"))?;
        try_until("Gitea to answer", START_LIMIT, || {
            process.ensure_running().map(|()| http_get(&format!("http://{plain}/api/healthz")).ok())
        })?;
        Ok(Self { _process: process, front, plain, ssh, authority, tools, folder })
    }

    /// Where it speaks HTTPS.
    pub fn address(&self) -> SocketAddr {
        self.front.address()
    }

    /// Where it speaks SSH, to the user `git`.
    pub fn ssh_address(&self) -> SocketAddr {
        self.ssh
    }

    /// The certificate of its authority, in PEM.
    pub fn authority(&self) -> &str {
        &self.authority
    }

    /// A file with [`Self::authority`].
    pub fn authority_file(&self) -> PathBuf {
        self.folder.path().join("authority.pem")
    }

    /// `oras` and `git-lfs`.
    pub fn tools(&self) -> &Tools {
        &self.tools
    }

    /// Posts to its API as the user.
    pub fn post(&self, path: &str, body: impl Into<Vec<u8>>) -> Result<String> {
        let url = format!("http://{}{path}", self.plain).parse::<reqwest::Url>().during("build a request")?;
        let request = local_client(None)?.request(Method::POST, url).basic_auth(Self::USER, Some(Self::PASSWORD));
        block_on(send(request.header("content-type", "application/json").body(body.into())))
    }
}

fn config(public: SocketAddr, port: u16, ssh_port: u16, algorithm: &str) -> String {
    format!(
        "RUN_USER = git
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = https://{public}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
LFS_START_SERVER = true
START_SSH_SERVER = true
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh_port}
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
REQUIRE_SIGNIN_VIEW = true
[oauth2]
JWT_SIGNING_ALGORITHM = {algorithm}
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"
    )
}
