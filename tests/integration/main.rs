//! The `tiphys` binary against a real control plane and a real Git server.

mod admission;
mod applications;
mod authority;
mod check;
mod children;
mod client;
mod commands;
mod deletion;
mod harness;
mod hooks;
mod hosts;
mod install;
mod options;
mod plans;
mod preview;
mod quiet;
mod reconcile;
mod resources;
mod sets;
mod sets_api;
mod sources;
mod tenancy;
mod verdicts;
