//! Stands in for the kubelet: no container runs, and a pod's first image says how it ends.

mod logs;

use std::time::Duration;

use reqwest::{Method, header};
use serde_json::{Value, json};

use crate::{
    Api, Result,
    api::{MERGE_PATCH, items, text},
    net::{Lines, Task, serve_tls},
};

const NODE: &str = "sandbox";

/// Registers a node whose address serves logs, and starts to settle pods. The taint keeps DaemonSets off it.
pub(crate) fn start(api: &Api) -> Result<[Task; 2]> {
    let (server, address, _) = serve_tls(logs::routes(api.clone()))?;
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": NODE},
        "spec": {"taints": [{"key": "tiphys.dev/sandbox", "effect": "NoSchedule"}]},
        "status": {"addresses": [{"type": "InternalIP", "address": address.ip()}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": address.port()}}}});
    api.call("POST", "/api/v1/nodes", "application/json", Some(&node))?;
    Ok([server, Task::spawn(run(api.clone()))])
}

/// Settles pods for ever. A new watch starts with all of them, so an error loses nothing.
async fn run(api: Api) {
    loop {
        let _ = watch(&api).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn watch(api: &Api) -> reqwest::Result<()> {
    let pods = "/api/v1/pods?watch=true&resourceVersion=0";
    let mut events = Lines::new(api.request(Method::GET, pods).send().await?.error_for_status()?);
    while let Some(line) = events.next().await? {
        let event: Value = serde_json::from_slice(&line).unwrap_or_default();
        if matches!(text(&event["type"]), "ADDED" | "MODIFIED") {
            settle(api, &event["object"]).await?;
        }
    }
    Ok(())
}

/// Takes a pod one step on. If it has changed or been replaced since, that is refused and the newer event decides.
async fn settle(api: &Api, pod: &Value) -> reqwest::Result<()> {
    let metadata = &pod["metadata"];
    let path = format!("/api/v1/namespaces/{}/pods/{}", text(&metadata["namespace"]), text(&metadata["name"]));
    let status = final_status(&pod["spec"], &format!("{:.0}", jiff::Timestamp::now()));
    let is_pending = pod["status"]["phase"] == "Pending" && metadata["deletionTimestamp"].is_null();
    // A deletion that is cut off halfway leaves a pod with no time left and nothing that holds it.
    let is_ours_to_remove = metadata["deletionGracePeriodSeconds"]
        .as_i64()
        .is_some_and(|left| left > 0 || metadata["finalizers"].is_null());
    let request = match status.filter(|_| is_pending) {
        _ if is_ours_to_remove => {
            let at_once = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
            api.request(Method::DELETE, &path).json(&at_once)
        }
        None => return Ok(()),
        Some(_) if pod["spec"]["nodeName"].is_null() => {
            let binding = json!({"apiVersion": "v1", "kind": "Binding", "target": {"name": NODE},
                "metadata": {"name": metadata["name"], "uid": metadata["uid"]}});
            api.request(Method::POST, &format!("{path}/binding")).json(&binding)
        }
        Some(status) => {
            let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status});
            let request = api.request(Method::PATCH, &format!("{path}/status?fieldManager=kubelet"));
            request.header(header::CONTENT_TYPE, MERGE_PATCH).json(&patch)
        }
    };
    request.send().await?.bytes().await.map(drop)
}

fn final_status(spec: &Value, now: &str) -> Option<Value> {
    let image = text(&spec["containers"][0]["image"]);
    if image.starts_with("stuck") {
        return None;
    }
    let (fails, runs_once) = (image.starts_with("fail"), spec["restartPolicy"] != "Always");
    let ended = json!({"terminated": {"exitCode": u8::from(fails), "startedAt": now, "finishedAt": now}});
    let (phase, state) = match (runs_once, fails) {
        (true, true) => ("Failed", ended),
        (true, false) => ("Succeeded", ended),
        (false, true) => ("Running", json!({"waiting": {"reason": "CrashLoopBackOff"}})),
        (false, false) => ("Running", json!({"running": {"startedAt": now}})),
    };
    let ready = !fails && !runs_once;
    let containers = items(&spec["containers"]).map(|container| {
        json!({"name": container["name"], "image": container["image"], "imageID": "",
            "ready": ready, "restartCount": 0, "state": state})
    });
    Some(json!({
        "phase": phase,
        "conditions": [{"type": "Ready", "status": if ready { "True" } else { "False" }, "lastTransitionTime": now}],
        "containerStatuses": containers.collect::<Value>(),
    }))
}
