//! The file of `--save`: one fit as the library saves it, or a fit for each group.

use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use linreg::AnyFit;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::output;

/// Some fits, each with the name of its group if there are groups.
pub struct Models {
    /// The column whose groups were fitted apart.
    pub by: Option<String>,
    pub fits: Vec<GroupFit>,
}

#[derive(Serialize, Deserialize)]
pub struct GroupFit {
    pub group: String,
    pub fit: AnyFit,
}

#[derive(Deserialize)]
struct Grouped {
    by: String,
    groups: Vec<GroupFit>,
}

pub fn save(path: &Path, by: Option<&str>, fits: &[(&str, &AnyFit)]) -> Result<()> {
    let mut text = match by {
        None => serde_json::to_vec_pretty(fits[0].1)?,
        Some(by) => {
            let group = |(group, fit): &(&str, &AnyFit)| json!({ "group": group, "fit": fit });
            let groups = Vec::from_iter(fits.iter().map(group));
            serde_json::to_vec_pretty(&json!({ "by": by, "groups": groups }))?
        }
    };
    text.push(b'\n');
    output::write(path, &text)
}

pub fn load(path: &Path) -> Result<Models> {
    let file =
        std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let models = serde_json::from_reader(BufReader::new(file)).and_then(|value: Value| {
        if value.get("groups").is_none() {
            let fit = GroupFit { group: String::new(), fit: AnyFit::deserialize(value)? };
            return Ok(Models { by: None, fits: vec![fit] });
        }
        let Grouped { by, groups } = Grouped::deserialize(value)?;
        Ok(Models { by: Some(by), fits: groups })
    });
    let models =
        models.with_context(|| format!("{} is no model from fit --save", path.display()))?;
    anyhow::ensure!(!models.fits.is_empty(), "{} has no fit in it", path.display());
    Ok(models)
}
