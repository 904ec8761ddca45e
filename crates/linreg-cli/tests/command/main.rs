//! Runs the command as a process.

mod additive;
mod against_r;
mod families;
mod faults;
mod outputs;
mod robust;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A scratch folder in which to run the command.
struct Folder(TempDir);

fn from_r(name: &str) -> String {
    format!("{}/../../tests/data/r/{name}", env!("CARGO_MANIFEST_DIR"))
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, contents) in files {
            std::fs::write(folder.path().join(name), contents).unwrap();
        }
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_linreg"));
        command.args(arguments).current_dir(self.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// What the command prints if it succeeds, or its message if it fails.
    fn run_on(&self, input: &str, arguments: &[&str]) -> Result<String, String> {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let [out, message] =
            [output.stdout, output.stderr].map(|own| String::from_utf8(own).unwrap());
        assert!(matches!(output.status.code(), Some(0..=2)), "{message}");
        if output.status.success() { Ok(out) } else { Err(message) }
    }

    #[track_caller]
    fn output(&self, arguments: &[&str]) -> String {
        self.run_on("", arguments).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.output(&[arguments, &["--format=json"]].concat())).unwrap()
    }

    #[track_caller]
    fn assert_fails(&self, arguments: &[&str], start: &str) {
        let message = self.run_on("", arguments).unwrap_err();
        assert!(message.starts_with(&format!("error: {start}")), "{message}");
    }
}

/// Whether `found` has all that `truth` has, to `digits`. A null key of `truth` says nothing.
fn agrees(found: &Value, truth: &Value, digits: i32) -> bool {
    match (found, truth) {
        (_, Value::Object(keys)) => {
            keys.iter().all(|(key, truth)| truth.is_null() || agrees(&found[key], truth, digits))
        }
        (Value::Array(found), Value::Array(truth)) => {
            found.len() == truth.len() && found.iter().zip(truth).all(|(a, b)| agrees(a, b, digits))
        }
        _ => match found.as_f64().zip(truth.as_f64()) {
            Some((a, b)) => (a - b).abs() <= 10_f64.powi(-digits) * b.abs() + 1e-12,
            None => found == truth,
        },
    }
}

#[track_caller]
fn assert_agrees(found: &Value, truth: &Value, digits: i32) {
    assert!(agrees(found, truth, digits), "{found}\nexpected {truth}");
}
