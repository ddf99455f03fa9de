//! `argocd-cmd-params-cm`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::reader::{IfBad, Problem, Reader};
use super::unsupported::{self, Unsupported};
use crate::operation::grow;
use crate::options::comma_list;
use crate::{LoginParameters, PreservedFields, SetParameters, SetPolicy};

/// The content of `argocd-cmd-params-cm`. The default is that of an empty ConfigMap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameters {
    /// How repeated self-healing slows down.
    pub self_heal: SelfHealBackoff,
    /// How long a sync may take, if there is a limit.
    pub sync_timeout: Option<Duration>,
    /// The pause between waves, where one is needed.
    pub wave_delay: Duration,
    /// Whether applications compare by a dry run unless they say otherwise.
    pub server_side_diff: bool,
    /// Whether each object's health is stored in the Application.
    pub persist_resource_health: bool,
    /// Further namespaces whose Applications count, as globs or `/regular expressions/`.
    pub application_namespaces: Vec<String>,
    /// Whether Git submodules are fetched.
    pub submodules: bool,
    /// How many bytes of repositories, charts and artifacts are kept on disk.
    pub cache_bytes: u64,
    /// Whether a sync through the API may have the option `Replace=true`.
    pub replace_allowed: bool,
    /// Whether the API is served without TLS.
    pub insecure: bool,
    /// The path below which the API and the UI answer.
    pub root_path: String,
    /// The path at which a browser sees the UI, where a proxy takes it off.
    pub base_href: String,
    /// What holds for logins.
    pub login: LoginParameters,
    /// What holds for ApplicationSets.
    pub sets: SetParameters,
    /// The keys that are not obeyed.
    pub problems: Vec<Problem>,
}

/// The waits between repeated self-heals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SelfHealBackoff {
    /// The first wait.
    pub timeout: Duration,
    /// What each further one is multiplied by.
    pub factor: u32,
    /// The longest. Zero sets no limit.
    pub cap: Duration,
}

impl SelfHealBackoff {
    /// The wait after `attempts` self-heals in a row. There is none before the first.
    pub fn delay(&self, attempts: i64) -> Duration {
        match attempts {
            ..=0 => Duration::ZERO,
            _ => grow(self.timeout, self.factor.into(), attempts - 1, Some(self.cap).filter(|cap| !cap.is_zero())),
        }
    }
}

impl Default for Parameters {
    fn default() -> Self {
        Self::parse(&BTreeMap::new())
    }
}

impl Parameters {
    /// Reads the ConfigMap's `data`. A bad key keeps its default and is listed in `problems`.
    pub fn parse(data: &BTreeMap<String, String>) -> Self {
        Self::read(&mut Reader::new(data))
    }

    /// The keys in `data` that nothing acts on.
    pub fn unsupported(data: &BTreeMap<String, String>) -> Vec<Unsupported> {
        let mut reader = Reader::new(data);
        Self::read(&mut reader);
        unsupported::unread(&reader, unsupported::PARAMETERS)
    }

    fn read(reader: &mut Reader) -> Self {
        let namespaces = reader.text("application.namespaces").unwrap_or_default();
        Self {
            self_heal: SelfHealBackoff {
                timeout: reader
                    .seconds("controller.self.heal.backoff.timeout.seconds")
                    .unwrap_or(Duration::from_secs(2)),
                factor: reader.number("controller.self.heal.backoff.factor").unwrap_or(3),
                cap: reader.seconds("controller.self.heal.backoff.cap.seconds").unwrap_or(Duration::from_secs(300)),
            },
            sync_timeout: reader.seconds("controller.sync.timeout.seconds").filter(|timeout| !timeout.is_zero()),
            wave_delay: reader.seconds("controller.sync.wave.delay.seconds").unwrap_or(Duration::from_secs(2)),
            server_side_diff: reader.flag("controller.diff.server.side", IfBad::UseDefault).unwrap_or(false),
            persist_resource_health: reader
                .flag("controller.resource.health.persist", IfBad::UseDefault)
                .unwrap_or(false),
            application_namespaces: comma_list(namespaces).map(String::from).collect(),
            submodules: reader.flag("reposerver.enable.git.submodule", IfBad::UseDefault).unwrap_or(true),
            cache_bytes: u64::from(reader.number("tiphys.cache.gibibytes").unwrap_or(10).max(1)) << 30,
            replace_allowed: reader.flag("server.sync.replace.allowed", IfBad::UseDefault).unwrap_or(true),
            insecure: reader.flag("server.insecure", IfBad::UseDefault).unwrap_or(false),
            root_path: reader.text("server.rootpath").unwrap_or_default().to_owned(),
            base_href: reader.text("server.basehref").unwrap_or_default().to_owned(),
            login: LoginParameters::read(reader),
            sets: read_sets(reader),
            problems: std::mem::take(&mut reader.problems),
        }
    }
}

/// A restriction that cannot be read counts as its strictest form.
fn read_sets(reader: &mut Reader) -> SetParameters {
    let key = |name: &str| format!("applicationsetcontroller.{name}");
    let policy = reader.text(&key("policy")).map_or(Ok(SetPolicy::SYNC), str::parse);
    let policy = policy.map_err(|error| format!("{error}, so create-only is in force"));
    let policy = reader.check(&key("policy"), IfBad::UseDefault, policy).unwrap_or(SetPolicy::CREATE_ONLY);
    let list = |name| comma_list(reader.text(&key(name)).unwrap_or_default()).map(String::from).collect();
    let preserved =
        PreservedFields { annotations: list("global.preserved.annotations"), labels: list("global.preserved.labels") };
    let (namespaces, allowed_scm_providers) = (list("namespaces"), list("allowed.scm.providers"));
    let scm_authorities_file = reader.text(&key("scm.root.ca.path")).unwrap_or_default().trim().to_owned();
    let mut flag = |name, absent, unreadable| match reader.text(&key(name)) {
        Some(_) => reader.flag(&key(name), IfBad::UseDefault).unwrap_or(unreadable),
        None => absent,
    };
    SetParameters {
        namespaces,
        policy,
        policy_override: flag("enable.policy.override", false, false),
        dry_run: flag("dryrun", false, true),
        progressive_syncs: flag("enable.progressive.syncs", false, false),
        new_file_globbing: flag("enable.new.git.file.globbing", false, false),
        preserved,
        scm_providers: flag("enable.scm.providers", true, false),
        allowed_scm_providers,
        scm_authorities_file,
        strict_token_refs: flag("enable.tokenref.strict.mode", false, true),
    }
}
