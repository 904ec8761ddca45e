//! Writes a file whole or not at all, and never over the input.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf, is_separator};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

/// Refuses outputs that are the input or each other, or whose folder is absent.
pub fn check(input: &Path, outputs: &[&Path]) -> Result<()> {
    let regular = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if input == "-" { Handle::stdin().ok() } else { regular(input) };
    let mut earlier = Vec::new();
    for &output in outputs {
        let is_the_input = input.is_some() && regular(output) == input;
        ensure!(!is_the_input, "{} is the input, and will not be written over", output.display());
        let is_a_folder = output.is_dir() || output.to_string_lossy().ends_with(is_separator);
        ensure!(!is_a_folder, "{} is a folder; expected a file's name", output.display());
        let place =
            resolved(output).with_context(|| format!("cannot write {}", output.display()))?;
        ensure!(!earlier.contains(&place), "{} is named for two outputs", output.display());
        earlier.push(place);
    }
    Ok(())
}

/// The absolute path of a file that may not exist yet, through any links.
fn resolved(path: &Path) -> std::io::Result<PathBuf> {
    match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
            match path.read_link() {
                Ok(target) if path.metadata().is_err() => resolved(&folder.join(target)),
                _ => Ok(folder.canonicalize()?.join(path.file_name().unwrap_or_default())),
            }
        }
        found => found,
    }
}

pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|own| !own.is_file()) {
        // A device or a pipe is written to, and not replaced.
        return fs::write(path, contents);
    }
    if existing.is_some() && Handle::from_path(path).ok() == Some(Handle::stdout()?) {
        // Replacing the file that standard output goes to would lose all else that is in it.
        return std::io::stdout().write_all(contents);
    }
    let path = resolved(path)?;
    let create = |draft: &Path| fs::File::create_new(draft);
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    existing.map_or(Ok(()), |own| draft.as_file().set_permissions(own.permissions()))?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}
