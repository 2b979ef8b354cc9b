//! Drives the built program.

#[cfg(target_os = "linux")]
mod fetch;
mod packaging;
mod reproduce;
