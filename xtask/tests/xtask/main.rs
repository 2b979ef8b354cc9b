//! Drives the built program.

mod reproduce;
