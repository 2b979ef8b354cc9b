//! Runs an experiment's file with the built-in kinds: `cargo run --example run -- FILE OUT`.

use svids_experiments::data::Store;
use svids_experiments::{Error, Event, Experiment, Kinds, Run};

fn main() -> Result<(), Error> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, out] = &arguments[..] else { return Err(Error::other("give an experiment's file and a folder")) };
    let experiment = Experiment::load(file, &Kinds::default(), false)?;
    let run = Run::plan(&experiment, Store::new(None)?)?.on_event(|event| {
        if let Event::StudyFinished { study, elapsed } = event {
            eprintln!("{study:?} took {elapsed:.1?}");
        }
    });
    print!("{}", run.execute(out.as_ref())?.text);
    Ok(())
}
