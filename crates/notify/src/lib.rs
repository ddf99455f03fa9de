//! Triggers and delivery of notifications.
