//! What a render's files tell about it before any tool runs.

use tiphys_source::ObjectId;

use crate::Inputs;
use crate::error::Result;
use crate::helm::{MentionCache, Mentions};
use crate::job::{Job, Run};

/// What is known of a render without running it.
#[derive(Clone, Debug)]
pub struct Survey {
    /// What it would be rendered from.
    pub inputs: Inputs,
    /// Whether Applications or ApplicationSets may come out. This errs on the side of yes.
    pub may_nest: bool,
    /// The files that it reads and that name their API group.
    pub nesting_files: Vec<ObjectId>,
}

impl Survey {
    pub(crate) fn of(inputs: Inputs, jobs: &[Job], cache: &MentionCache) -> Result<Self> {
        let (mut may_nest, mut nesting_files) = (false, Vec::new());
        for job in jobs {
            let plain = if let Job::Directory { files, .. } = job { &files[..] } else { &[] };
            for blob in plain.iter().map(|(_, blob)| blob).chain(job.run().into_iter().flat_map(Run::blobs)) {
                nesting_files.extend(Mentions::in_blob(cache, blob)?.applications.then_some(blob.id));
            }
            let is_open = |run: &Run| {
                let mut texts = run.written().chain(run.arguments.iter().map(String::as_str));
                // A chart that asks for the cluster's APIs is given this group among them.
                let nests = |text: &str| !text.contains("api-versions=") && Mentions::in_text(text).applications;
                run.opaque.is_some() || texts.any(nests)
            };
            may_nest |= matches!(job, Job::Plugin(..)) || job.run().is_some_and(is_open);
        }
        Ok(Self { inputs, may_nest: may_nest || !nesting_files.is_empty(), nesting_files })
    }
}
