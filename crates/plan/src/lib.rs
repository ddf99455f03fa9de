//! Every decision: what is true of each object, what a sync would do about it, whether to sync, and what comes next.
//!
//! Nothing here does I/O or reads a clock. Invariants:
//! - Status, sync and deletion all read the result of one function, [`plan`]. Only the [`Request`] differs.
//! - What cannot be known is [`State::Unknown`], and nothing is deleted while objects may be unseen.
//! - An object is deleted only through [`Action::Prune`], a hook's delete policy, or a recreation that was asked for.
//! - A [`Run`] keeps what must survive a crash in its `OperationState`, and asks for it to be stored before it acts.

mod comparison;
mod decide;
mod depends;
mod desired;
mod effect;
mod entry;
mod glance;
mod lens;
mod live;
mod memo;
mod order;
mod orphans;
mod outline;
mod plan;
mod policy;
mod random;
mod report;
mod request;
mod room;
mod run;
mod teardown;
#[cfg(test)]
mod tests;
mod tree;
mod urls;
mod wake;
mod why;

pub use comparison::Comparison;
pub use decide::{Decision, Situation, baseline, decide, is_whole};
pub use depends::{dependencies, dependency_cycle, is_settled};
pub use desired::{Context, Desired, Target};
pub use effect::{Deed, Effect, Outcome};
pub use entry::{Action, Entry, Hold, Immutable, State, Unknown, Way};
pub use glance::Glance;
pub use lens::Lens;
pub use live::{Detail, Live};
pub use memo::Memo;
pub use orphans::orphans;
pub use outline::{Outline, Reference, Step, Verb};
pub use plan::{Observed, Plan, plan};
pub use policy::Policy;
pub use report::{Notice, Report, Trouble};
pub use request::Request;
pub use room::{check_room, make_room};
pub use run::{Next, Run, Surroundings, whole};
pub use teardown::{Teardown, hook_finalizers, propagation_of, teardown};
pub use tree::Tree;
pub use wake::{child_matters, managed_matters, orphan_matters};
pub use why::{Case, Reason, Topic, Waking, Why};
