//! Tables, plots and pages, read back by independent parsers.

mod plots;
mod tables;

/// What an attacker might put in a log field.
const HOSTILE: &str = "=<script>&\"|\u{1b}[2J";
