//! Scores a usual and an unusual trace under every method.

use svids_sequence::{Error, Method};

const OPEN: u32 = 2;
const READ: u32 = 0;
const WRITE: u32 = 1;
const CLOSE: u32 = 3;
const UNLINK: u32 = 87;

fn copy(blocks: usize) -> Vec<u32> {
    [vec![OPEN, OPEN], [READ, WRITE].repeat(blocks), vec![CLOSE, CLOSE]].concat()
}

fn main() -> Result<(), Error> {
    let normal: Vec<Vec<u32>> = (1..20).map(copy).collect();
    let unusual = [OPEN, WRITE, WRITE, CLOSE, UNLINK].repeat(5);
    println!("{:26} {:>7} {:>7}", "method", "usual", "unusual");
    for method in Method::all() {
        let profile = method.fit(&normal)?;
        println!("{:26} {:7.3} {:7.3}", method.name(), profile.score(&copy(25)), profile.score(&unusual));
    }
    Ok(())
}
