//! Prints the seconds that reading takes: `cargo run -p linreg-io --example time FILE [COLUMN]...`.

use std::time::Instant;

fn main() -> linreg_core::Result<()> {
    let mut arguments = std::env::args().skip(1).peekable();
    let mut reader = linreg_io::Reader::new(arguments.next().unwrap_or_default());
    if arguments.peek().is_some() {
        reader = reader.columns(arguments);
    }
    let start = Instant::now();
    let table = reader.read()?;
    println!("{} seconds for {} rows", start.elapsed().as_secs_f64(), table.nrows());
    Ok(())
}
