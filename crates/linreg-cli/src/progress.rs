//! A progress bar on standard error, which appears only on a terminal and only on long work.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(300);

pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn start() -> Self {
        let bar = std::io::stderr().is_terminal().then(ProgressBar::hidden);
        if let Some(bar) = bar.clone() {
            std::thread::spawn(move || {
                std::thread::sleep(DELAY);
                if !bar.is_finished() {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    bar.enable_steady_tick(Duration::from_millis(100));
                }
            });
        }
        Self(bar)
    }

    /// Starts a step, which reads so many `bytes` if that is known.
    pub fn step(&self, name: &'static str, bytes: Option<u64>) {
        let Some(bar) = &self.0 else { return };
        let template = match bytes {
            Some(_) => "{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "{spinner} {msg} {elapsed}",
        };
        ProgressStyle::with_template(template).into_iter().for_each(|style| bar.set_style(style));
        bar.reset();
        bar.set_length(bytes.unwrap_or(0));
        bar.set_message(name);
    }

    pub fn reached(&self, bytes: u64) {
        self.0.iter().for_each(|bar| bar.set_position(bytes));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
