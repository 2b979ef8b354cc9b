//! Finished trials on disk, so that a stopped run goes on where it was.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::Result;
use crate::error::Within;
use crate::trial::Outcome;

/// One JSON line for each trial, under a key that covers its settings, seed and data.
pub struct Journal {
    file: Mutex<File>,
    lines: HashMap<String, String>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let file = File::options().read(true).append(true).create(true).open(path)?;
            let mut lines = HashMap::new();
            for line in BufReader::new(&file).split(b'\n') {
                let line = String::from_utf8_lossy(&line?).into_owned();
                // A kill may leave half a line; its trial simply runs again.
                if let Ok((key, _)) = serde_json::from_str::<(String, Outcome)>(&line) {
                    lines.insert(key, line);
                }
            }
            std::io::Result::Ok(Self { file: Mutex::new(file), lines })
        };
        open().within(path.display())
    }

    pub fn get(&self, key: &str) -> Option<Outcome> {
        serde_json::from_str::<(String, Outcome)>(self.lines.get(key)?).ok().map(|(_, outcome)| outcome)
    }

    /// Records `outcome`, unless it holds a plot, which the journal cannot store.
    pub fn put(&self, key: &str, outcome: &Outcome) -> Result<()> {
        if outcome.plots.is_empty() {
            // The newline comes first, so that it also ends any half line.
            let line = format!("\n{}", serde_json::to_string(&(key, outcome))?);
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.write_all(line.as_bytes()).and_then(|()| file.sync_data()).within("cannot write the journal")?;
        }
        Ok(())
    }
}
