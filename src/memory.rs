//! The allocator, and giving back what a burst of work has left in it.

use std::cell::Cell;
use std::time::{Duration, Instant};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BETWEEN_TIDYINGS: Duration = Duration::from_millis(100);
const BETWEEN_RETURNS: Duration = Duration::from_secs(3);

/// Frees the empty pages of a thread that is about to sleep. Only it can, and it may not run again for long.
pub fn tidy_thread() {
    thread_local!(static TIDIED: Cell<Instant> = Cell::new(Instant::now()));
    if TIDIED.get().elapsed() > BETWEEN_TIDYINGS {
        mimalloc::collect(false);
        TIDIED.set(Instant::now());
    }
}

/// Returns free pages to the system, which the allocator does by itself only while it is in use. It never returns.
pub async fn give_back() {
    loop {
        tokio::time::sleep(BETWEEN_RETURNS).await;
        mimalloc::collect(true);
    }
}
