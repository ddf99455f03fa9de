//! Puts the lines of several pods in the order of their times, holding one line of each.

use std::time::Duration;

use futures::future::select_all;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use jiff::Timestamp;
use tiphys_object::Name;
use tokio::time::{Instant, timeout_at};

/// A followed pod that has been silent for this long holds up no other.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Line {
    pub time: Timestamp,
    pub pod: Name,
    pub text: String,
    /// It is the reason that the log cannot be read.
    pub is_failure: bool,
}

struct Source {
    lines: BoxStream<'static, Line>,
    head: Option<Line>,
    has_ended: bool,
    asked: Instant,
}

impl Source {
    async fn fill(&mut self) {
        if self.head.is_none() {
            self.head = self.lines.next().await;
            self.has_ended = self.head.is_none();
        }
    }
}

pub(super) fn merge(
    sources: impl Iterator<Item = BoxStream<'static, Line>>,
    follow: bool,
) -> impl Stream<Item = Line> + Send + 'static {
    let sources = sources.map(|lines| Source { lines, head: None, has_ended: false, asked: Instant::now() });
    stream::unfold(Vec::from_iter(sources), move |mut sources| async move {
        Some((next(&mut sources, follow).await?, sources))
    })
}

async fn next(sources: &mut Vec<Source>, follow: bool) -> Option<Line> {
    loop {
        for source in sources.iter_mut().filter(|source| !source.has_ended) {
            match follow {
                true => drop(timeout_at(source.asked + PATIENCE, source.fill()).await),
                false => source.fill().await,
            }
        }
        sources.retain(|source| !source.has_ended);
        let ready = sources.iter_mut().filter_map(|source| Some((source.head.as_ref()?.time, source)));
        if let Some((_, earliest)) = ready.min_by_key(|(time, _)| *time) {
            earliest.asked = Instant::now();
            return earliest.head.take();
        }
        if sources.is_empty() {
            return None;
        }
        select_all(sources.iter_mut().map(|source| Box::pin(source.fill()))).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(seconds: impl Iterator<Item = i64> + Send + 'static) -> BoxStream<'static, Line> {
        let line = |second| Line { time: Timestamp::from_second(second).unwrap(), ..Line::default() };
        stream::iter(seconds.map(line)).boxed()
    }

    async fn seconds(lines: impl Stream<Item = Line>, count: usize) -> Vec<i64> {
        lines.take(count).map(|line| line.time.as_second()).collect().await
    }

    #[tokio::test]
    async fn lines_come_in_order_even_from_a_slow_pod() {
        let slow = pod([2, 3].into_iter()).then(async |line| {
            tokio::time::sleep(PATIENCE * 2).await;
            line
        });
        let sources = [pod([1, 4].into_iter()), slow.boxed(), pod(0..0)];
        assert_eq!(seconds(merge(sources.into_iter(), false), 9).await, [1, 2, 3, 4]);
    }

    #[tokio::test]
    async fn a_silent_pod_delays_an_endless_one_only_once() {
        let lines = seconds(merge([stream::pending().boxed(), pod(0..)].into_iter(), true), 20_000);
        assert_eq!(tokio::time::timeout(Duration::from_secs(10), lines).await.unwrap(), Vec::from_iter(0..20_000));
    }
}
