//! Drives the built program.

mod packaging;
mod reproduce;
