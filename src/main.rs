//! The `tiphys` command.

mod check;
mod cmp_server;
#[cfg(feature = "demo")]
mod demo;
mod health;
mod input;
mod manifests;
mod memory;
mod output;
mod plan;
mod preview;
mod remote;
mod render;
mod serve;
mod signals;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// A GitOps controller for Kubernetes that replaces Argo CD with one binary.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Keep a cluster in step with Git.
    Serve(serve::Args),
    /// Show what syncing an application, or merging a pull request, would do.
    Plan(Box<plan::Args>),
    /// Say why an application is out of sync, unhealthy or not syncing.
    Why(why::Args),
    /// Show what switching from a running Argo CD would change, and write nothing.
    Check(check::Args),
    /// Print what installs Tiphys in a cluster, for `kubectl apply -f -`.
    Manifests(manifests::Args),
    /// Print the CRDs, for `kubectl apply -f -`.
    Crds,
    /// Print the health of the objects in a file.
    Health(health::Args),
    /// Print what the controller would apply for the Applications and ApplicationSets in a file.
    Render(render::Args),
    /// Print the script with which a shell completes these commands.
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
    /// Serve a config management plugin, as its sidecar.
    CmpServer(cmp_server::Args),
    /// The child process in which a render evaluates Jsonnet.
    #[command(hide = true, name = tiphys_render::EVALUATE_JSONNET)]
    EvaluateJsonnet,
    /// Start a local control plane, and show Tiphys at work on it.
    #[cfg(feature = "demo")]
    Demo(demo::Args),
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "tiphys", &mut script);
    output::write(&String::from_utf8(script)?)
}

fn main() -> ExitCode {
    let command =
        if cmp_server::is_invoked() { Command::CmpServer(cmp_server::Args::parse()) } else { Command::parse() };
    let outcome = match command {
        Command::Serve(args) => serve::run(args),
        Command::Plan(args) => return plan::run(*args),
        Command::Why(args) => return why::run(args),
        Command::Completions { shell } => completions(shell),
        Command::Check(args) => return check::run(args),
        Command::Manifests(args) => manifests::run(args),
        Command::Crds => output::write(&tiphys_spec::crds_yaml()),
        Command::Health(args) => health::run(args),
        Command::Render(args) => render::run(args),
        Command::CmpServer(args) => cmp_server::run(args),
        Command::EvaluateJsonnet => return tiphys_render::evaluate_jsonnet(),
        #[cfg(feature = "demo")]
        Command::Demo(args) => demo::run(args),
    };
    outcome.inspect_err(output::complain).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
