//! Applications in the states that the UI has most to say about.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::stage::{NAMESPACE, PATIENCE, Stage};

const FIRST: &[(&str, &str)] = &[
    example!("database/database.yaml"),
    example!("payments/payments.yaml"),
    example!("region/gateway.yaml"),
    example!("reports/reports.yaml"),
    example!("shop/hooks.yaml"),
    example!("shop/leftovers.yaml"),
    STOREFRONT,
];

const STOREFRONT: (&str, &str) = example!("shop/storefront.yaml");

/// Deploys them, and then changes Git so that a sync of `shop` has something of everything to do.
pub fn arrange(stage: &Stage) -> Result<()> {
    stage.repo.commit(FIRST)?;
    stage.announce()?;
    let objects = include_str!("showcase.yaml").replace("REPOSITORY", stage.repo.url());
    stage.apply(&objects.replace("INBOX", stage.inbox.url()).replace("ADDRESS", &stage.url()))?;
    let synced = |it: &Value| it["status"]["operationState"]["phase"] == "Succeeded";
    stage.wait_for("Application", NAMESPACE, "shop", "to be synced", synced)?;
    stage.wait_for("Application", NAMESPACE, "region-asia", "to be synced", synced)?;

    let (path, storefront) = STOREFRONT;
    let storefront = storefront.replace("shop:1.4.0", "shop:1.5.0").replace("currency: EUR", "currency: USD");
    std::fs::remove_file(stage.repo.dir().join("shop/leftovers.yaml"))?;
    stage.repo.commit(&[(path, storefront.as_str()), example!("shop/search.yaml")])?;
    stage.announce()?;
    let fewer = json!({"spec": {"generators": [{"list": {"elements": [{"region": "eu"}, {"region": "us"}]}}]}});
    stage.plane.api().patch("ApplicationSet", NAMESPACE, "regions", &fewer, "tiphys-demo")?;
    stage.wait_for("ApplicationSet", NAMESPACE, "regions", "to withhold", |it| it["status"]["withheld"].is_array())?;
    stage
        .wait_for("Application", NAMESPACE, "shop", "to differ", |it| it["status"]["sync"]["status"] == "OutOfSync")?;

    print!("{}", include_str!("showcase.txt"));
    println!("\n5. Notifications, delivered to a webhook on loopback");
    print_notification(stage, PATIENCE).context("no notification arrived")
}

/// Prints the next notification, if one arrives in time.
pub fn print_notification(stage: &Stage, patience: Duration) -> Option<()> {
    let body = stage.notifications.recv_timeout(patience).ok()?;
    let message: Value = serde_json::from_str(&body).unwrap_or_default();
    println!("   Notification: {}", message["text"].as_str().unwrap_or(&body).escape_debug());
    Some(())
}
