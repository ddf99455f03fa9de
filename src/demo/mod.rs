//! `tiphys demo`: a guided tour on a throwaway local control plane.

macro_rules! example {
    ($path:literal) => {
        ($path, include_str!(concat!("example/", $path)))
    };
}

mod showcase;
mod stage;

use std::{
    env,
    io::{IsTerminal, stdout},
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::{Value, json};
use tiphys_sandbox::{Tools, User};

use self::stage::{DESTINATION, NAMESPACE, Stage};

/// The options of `tiphys demo`.
#[derive(clap::Args)]
pub struct Args {
    /// End after the tour instead of staying up
    #[arg(long)]
    exit: bool,
    /// Print the UI's address without opening it
    #[arg(long)]
    no_browser: bool,
}

const WEB: (&str, &str) = example!("plain/deployment.yaml");

const EXAMPLE: &[(&str, &str)] = &[
    WEB,
    example!("plain/service.yaml"),
    example!("kustomize/kustomization.yaml"),
    example!("kustomize/deployment.yaml"),
    example!("helm/Chart.yaml"),
    example!("helm/values.yaml"),
    example!("helm/templates/deployment.yaml"),
];

/// Each is a folder of the example repository.
const APPLICATIONS: [&str; 3] = ["plain", "kustomize", "helm"];

/// Gives the tour, then stays up until Ctrl-C unless told to exit.
pub fn run(args: Args) -> Result<()> {
    tiphys_sandbox::exit_on_interrupt()?;
    println!("This demo starts a real Kubernetes control plane on loopback. It runs no containers: pods are only");
    println!("marked as ready. Your own kubeconfig and clusters are not touched.\n");
    let tools = Tools::fetch()?;

    println!("Starting etcd, kube-apiserver, kube-controller-manager, a Git server and Tiphys");
    let start = Instant::now();
    let stage = Stage::start(&tools)?;
    report("Ready", start);

    first_sync(&stage)?;
    commit_arrives(&stage)?;
    drift_is_healed(&stage)?;
    println!("\n4. More applications, to look at in the UI");
    showcase::arrange(&stage)?;
    if args.exit {
        return Ok(());
    }
    print!(
        include_str!("directions.txt"),
        kubeconfig = shell_word(&stage.plane.kubeconfig(User::Admin)),
        tools = shell_word(tools.bin_dir()),
        repository = shell_word(stage.repo.dir()),
        log = stage.log_file().display(),
        metrics = stage.metrics,
        url = stage.url(),
        password = stage.password()?,
    );
    if !args.no_browser {
        open_in_browser(&stage.url());
    }
    announce_commits(&stage)
}

/// The address is printed too, so a failure needs no word.
fn open_in_browser(url: &str) {
    // Without a display, a text browser would take over the terminal.
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|name| env::var_os(name).is_some());
    if stdout().is_terminal() && has_display {
        let mut open = Command::new("xdg-open");
        // In a group of its own, the browser outlives Ctrl-C.
        open.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        std::thread::spawn(move || open.status());
    }
}

fn first_sync(stage: &Stage) -> Result<()> {
    println!("\n1. First sync: three Applications, in plain YAML, Kustomize and Helm");
    stage.repo.commit(EXAMPLE)?;
    let start = Instant::now();
    for name in APPLICATIONS {
        stage.plane.api().apply(&application(name, stage.repo.url()), "tiphys-demo")?;
    }
    await_applications(stage)?;
    report("Synced and healthy", start);
    for args in [["get", "applications", "--namespace", NAMESPACE], ["get", "deployments", "--namespace", DESTINATION]]
    {
        println!();
        stage.plane.kubectl(&args)?.lines().for_each(|line| println!("   {line}"));
    }
    Ok(())
}

fn commit_arrives(stage: &Stage) -> Result<()> {
    let (path, manifest) = WEB;
    println!("\n2. A commit changes {path} from 2 replicas to 3, and a push webhook announces it");
    stage.repo.commit(&[(path, manifest.replace("replicas: 2", "replicas: 3"))])?;
    let start = Instant::now();
    stage.announce()?;
    await_three_replicas(stage)?;
    report("In the cluster", start);
    await_applications(stage)
}

fn drift_is_healed(stage: &Stage) -> Result<()> {
    println!("\n3. Drift: someone scales that Deployment to 0 by hand");
    let start = Instant::now();
    stage.plane.api().patch("Deployment", DESTINATION, "web", &json!({"spec": {"replicas": 0}}), "kubectl-edit")?;
    await_three_replicas(stage)?;
    report("Back at 3 replicas", start);
    await_applications(stage)
}

/// Does for the person's own commits what a Git host does on a push, and prints notifications meanwhile.
fn announce_commits(stage: &Stage) -> Result<()> {
    let mut announced = stage.repo.head().ok();
    loop {
        showcase::print_notification(stage, Duration::from_millis(500));
        stage.ensure_running()?;
        // The repository is theirs now, and may be in any state.
        let head = stage.repo.head().ok();
        if head != announced {
            announced = head;
            if let Err(error) = stage.announce() {
                eprintln!("The commit could not be announced, so it arrives with the next poll: {error:#}");
            }
        }
    }
}

fn application(name: &str, repo_url: &str) -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {
            "project": "default",
            "source": {"repoURL": repo_url, "targetRevision": "main", "path": name},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": DESTINATION},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
        },
    })
}

fn await_applications(stage: &Stage) -> Result<()> {
    let head = stage.repo.head()?;
    APPLICATIONS.into_iter().try_for_each(|name| {
        stage.wait_for("Application", NAMESPACE, name, "to be synced and healthy", |application| {
            let status = &application["status"];
            status["sync"]["status"] == "Synced"
                && status["sync"]["revision"] == head
                && status["health"]["status"] == "Healthy"
                && application["operation"].is_null()
        })
    })
}

fn await_three_replicas(stage: &Stage) -> Result<()> {
    stage.wait_for("Deployment", DESTINATION, "web", "to have 3 replicas", |web| web["spec"]["replicas"] == 3)
}

fn report(outcome: &str, start: Instant) {
    println!("   {outcome} after {:.2} s", start.elapsed().as_secs_f64());
}

fn shell_word(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
