//! How long to wait before trying again.

use std::time::Duration;

/// Pauses that double with each failure in a row.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    /// The pause after the first failure.
    pub first: Duration,
    /// What no pause exceeds.
    pub longest: Duration,
}

impl Backoff {
    /// The pause after a failure, given the one that came before it, if any.
    pub fn after(self, last: Option<Duration>) -> Duration {
        last.map_or(self.first, |last| self.longest.min(last.saturating_mul(2)))
    }

    /// Sleeps for about the next pause, so that those who failed together do not return together, and notes it in `last`.
    pub async fn wait(self, last: &mut Option<Duration>) {
        let pause = *last.insert(self.after(*last));
        tokio::time::sleep(pause.mul_f32(0.75 + fastrand::f32() / 2.0)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_longest() {
        let backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(5) };
        let pauses = std::iter::successors(Some(backoff.after(None)), |last| Some(backoff.after(Some(*last))));
        assert_eq!(Vec::from_iter(pauses.take(5).map(|pause| pause.as_secs())), [1, 2, 4, 5, 5]);
        assert_eq!(backoff.after(Some(Duration::MAX)), backoff.longest);
    }
}
