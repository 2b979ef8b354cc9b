//! Consumes alerts, and ranks the hosts behind them: `svids detect MODEL conn.log | cargo run --example top_hosts`

use std::collections::BTreeMap;
use std::io;

#[derive(serde::Deserialize)]
struct Alert {
    source: String,
    host: Option<String>,
    /// Present under `--group`.
    count: Option<u64>,
}

fn main() -> anyhow::Result<()> {
    let mut counts = BTreeMap::<String, u64>::new();
    for line in io::stdin().lines() {
        let alert: Alert = serde_json::from_str(&line?)?;
        *counts.entry(alert.host.unwrap_or(alert.source)).or_default() += alert.count.unwrap_or(1);
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    for (host, count) in ranked.iter().take(10) {
        println!("{count:>8}  {host:?}");
    }
    Ok(())
}
