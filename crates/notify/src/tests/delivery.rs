use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tiphys_object::Fields;
use tiphys_sandbox::Recorder;
use tiphys_spec::names;

use super::{World, application, catalog, ok};
use crate::Catalog;

fn hooks(server: &Recorder, more: &str) -> Catalog {
    let service = |name| format!("service.webhook.{name}: {{url: '{}/{name}'}}\n", server.url());
    catalog(&(String::from_iter(["a", "b"].map(service)) + more), &[])
}

fn events(server: &Recorder, service: &str) -> Vec<String> {
    let event = |body: serde_json::Value| format!("{} {}", &body.text(&["event"])[4..], body.text(&["revision"]));
    server.received(service).iter().map(|it| event(it.json())).collect()
}

#[tokio::test]
async fn each_short_state_is_told_in_order_after_a_pause_and_past_a_receiver_that_hangs() {
    let server = Recorder::start(|request, before| match (&*request.line, before) {
        ("POST /b", _) => (0, Vec::new(), String::new()),
        (_, 0) => (429, vec!["retry-after: 2".into()], String::new()),
        _ => ok(""),
    });
    let server = server.unwrap();
    let app = application(&["on-sync-running.a", "on-sync-succeeded.a", "on-deployed.a", "on-sync-running.b"]);
    let (world, began) = (World::start(hooks(&server, ""), app), Instant::now());
    for revision in ["1", "1", "2"] {
        world.sync("Running", revision);
        world.sync("Succeeded", revision);
    }
    world.until("all", || world.keys().len() == 3).await;
    assert!(began.elapsed() >= Duration::from_secs(2) && world.warned("on-sync-running to a: it answered 429"));
    let expected = "sync-running 1, sync-running 1, deployed 1, sync-succeeded 1, sync-running 1, sync-succeeded 1, \
                    sync-running 2, deployed 2, sync-succeeded 2";
    assert_eq!(events(&server, "/a").join(", "), expected);
    assert_eq!(events(&server, "/b").len(), 1);
}

#[tokio::test]
async fn a_restart_repeats_nothing_and_tells_of_a_sync_that_it_missed() {
    let server = Recorder::start(|_, _| ok("")).unwrap();
    let world = World::start(hooks(&server, ""), application(&["on-sync-succeeded.a", "on-created.a"]));
    world.sync("Succeeded", "1");
    world.until("both", || world.keys().len() == 2).await;

    let restart = |minutes_ago: i64| {
        let (mut app, time) =
            (world.stored.lock().1.clone(), Timestamp::now() - SignedDuration::from_mins(minutes_ago));
        let long_ago = serde_json::Value::from_iter(world.keys().into_iter().map(|key| (key, 1)));
        app.put(&["metadata", "annotations", names::NOTIFIED], long_ago.to_string().into());
        for field in ["startedAt", "finishedAt"] {
            app.put(&["status", "operationState", field], json!(time));
        }
        World::start(hooks(&server, ""), app)
    };
    // The second lies ahead, as after a replica whose clock is fast.
    let worlds = [restart(120), restart(-5)];
    for world in &worlds {
        world.until_idle().await;
    }
    assert_eq!(events(&server, "/a"), ["created ", "sync-succeeded 1", "sync-succeeded 1"]);
    assert_eq!(worlds[0].stored.lock().0, 1, "nothing was written");
}

#[tokio::test]
async fn a_refusal_is_tried_again_only_once_the_configuration_changes() {
    let server = Recorder::start(|_, before| (if before == 0 { 404 } else { 204 }, Vec::new(), String::new())).unwrap();
    let broken = r#"
trigger.leaky: [{when: "true", send: [leaky]}, {when: "app.metadata.name > 1"}, {when: app.a.b == 1}]
template.leaky: {message: "{{ fail .secrets.token }}"}"#;
    let world = World::start(hooks(&server, broken), application(&["on-created.a", "leaky.b"]));
    world.until("the reports", || world.warnings.lock().len() == 3).await;
    assert!(world.warned("leaky to b: the template leaky: message: line 1, column 4: fail: ***"));
    assert!(world.warned("the trigger leaky: when: line 1, column 19") && world.warned("answered 404"));
    world.sync("Running", "1");
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert_eq!((server.received("").len(), world.warnings.lock().len(), world.keys().len()), (1, 3, 0));

    world.refuses_writes.store(true, Ordering::SeqCst);
    world.notifier.configure(hooks(&server, ""));
    world.sync("Failed", "1");
    world.until("the refused write", || world.warned("cannot record what was sent: forbidden")).await;
    world.refuses_writes.store(false, Ordering::SeqCst);
    world.sync("Running", "2");
    world.until("the record", || world.keys().len() == 1).await;
    assert_eq!(server.received("").len(), 2);
}

#[tokio::test]
async fn past_a_hundred_messages_for_a_receiver_that_hangs_one_is_dropped() {
    let server = Recorder::start(|_, _| (0, Vec::new(), String::new())).unwrap();
    let world = World::start(hooks(&server, ""), application(&["on-deployed.a"]));
    for revision in 1..=101 {
        assert!(!world.warned("dropped"));
        world.sync("Succeeded", &revision.to_string());
        tokio::task::yield_now().await;
    }
    world.until("the report", || world.warned("on-deployed to a: it was dropped, with 100 more waiting")).await;
}
