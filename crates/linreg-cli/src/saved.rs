//! The file of `--save`: one fit as the library saves it, or a fit for each group.

use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use linreg::AnyFit;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::arguments::FitArguments;
use crate::output;

/// Some fits, each with the name of its group if there are groups.
pub struct Models {
    /// The column whose groups were fitted apart.
    pub by: Option<String>,
    /// Whether that column held text, so that `1.10` and `1.1` are two groups.
    pub has_text_groups: bool,
    pub fits: Vec<GroupFit>,
    /// The further words that meant a missing value in the file that was fitted.
    pub missing_values: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct GroupFit {
    pub group: String,
    pub fit: AnyFit,
}

/// The keys that the command puts beside those of a saved fit, or in place of them.
#[derive(Deserialize)]
struct Additions {
    by: Option<String>,
    #[serde(default)]
    has_text_groups: bool,
    groups: Option<Vec<GroupFit>>,
    #[serde(default)]
    missing_values: Vec<String>,
}

pub fn save(
    path: &Path,
    arguments: &FitArguments,
    has_text_groups: bool,
    fits: &[(&str, &AnyFit)],
) -> Result<()> {
    let group = |(group, fit): &(&str, &AnyFit)| json!({ "group": group, "fit": fit });
    let mut value = match &arguments.by {
        None => serde_json::to_value(fits[0].1)?,
        Some(by) => {
            let groups = Vec::from_iter(fits.iter().map(group));
            json!({ "by": by, "has_text_groups": has_text_groups, "groups": groups })
        }
    };
    if !arguments.reading.missing_values.is_empty() {
        value["missing_values"] = json!(arguments.reading.missing_values);
    }
    let mut text = serde_json::to_vec_pretty(&value)?;
    text.push(b'\n');
    output::write(path, &text)
}

pub fn load(path: &Path) -> Result<Models> {
    let file =
        std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let models = serde_json::from_reader(BufReader::new(file)).and_then(|value: Value| {
        let Additions { by, has_text_groups, groups, missing_values } =
            Additions::deserialize(&value)?;
        let fits = match groups.filter(|_| by.is_some()) {
            Some(fits) => fits,
            None => vec![GroupFit { group: String::new(), fit: AnyFit::deserialize(value)? }],
        };
        Ok(Models { by, has_text_groups, fits, missing_values })
    });
    let models =
        models.with_context(|| format!("{} is no model from fit --save", path.display()))?;
    anyhow::ensure!(!models.fits.is_empty(), "{} has no fit in it", path.display());
    Ok(models)
}
