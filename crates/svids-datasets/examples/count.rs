//! Says what each file, folder or archive holds: `cargo run --example count -- PATH...`

use std::collections::BTreeMap;

use svids_datasets::{Error, Input, Options, for_each_input};

fn main() -> Result<(), Error> {
    for path in std::env::args().skip(1) {
        let mut counts = BTreeMap::<String, usize>::new();
        for_each_input(&path, &Options::default(), |input| {
            let count = counts.entry(input.format().to_string()).or_default();
            match input {
                Input::Table(mut reader) => {
                    while let Some(batch) = reader.next_batch()? {
                        batch.errors().iter().for_each(|error| eprintln!("{error}"));
                        *count += batch.len();
                    }
                }
                Input::Traces(mut reader) => {
                    while let Some(events) = reader.next_events()? {
                        for event in events {
                            match event {
                                Ok(event) => *count += usize::from(event.call.is_some()),
                                Err(error) => eprintln!("{error}"),
                            }
                        }
                    }
                }
            }
            Ok::<(), Error>(())
        })?;
        println!("{path}: {counts:?}");
    }
    Ok(())
}
