//! Finds rows that the unpenalised columns predict perfectly. A prior keeps every other coefficient
//! finite, so the mode exists exactly when a generalised linear model of those columns has a maximum.

use linreg_core::{Error, Matrix, Result};
use linreg_engine::solve::Aliasing;

use super::Laplace;
use crate::family::Family;
use crate::limits;
use crate::models::glm::Glm;
use crate::report::listed;
use crate::text::printable;

const ADVICE: &str = "leave those terms out, or make a category a random term such as (1 | g)";

pub(super) fn of_constant_targets() -> Error {
    let reason =
        "every target is at one end of the family's range, so the intercept runs to infinity";
    Error::Separated { reason: reason.to_owned(), advice: "give rows with other outcomes too" }
}

impl Laplace<'_> {
    /// Fails with [`Error::Separated`], which names the columns, if the flat columns separate any rows.
    pub fn check_separation(&self) -> Result<()> {
        let mut names = self.options.coefficient_names(self.structure.ordinary);
        for (term, modes) in self.structure.smooths.iter().zip(&self.reference.smooths) {
            names.extend(modes.kept_free().map(|_| format!("the linear part of {}", term.name)));
        }
        let width = names.len() - usize::from(self.options.intercept);
        if width == 0 {
            return Ok(());
        }
        limits::check_copy(self.dataset.nrows(), 2 * width)?;
        let poisson = Family::poisson().link(self.family.link);
        let family = if self.family.estimates_theta() { poisson } else { self.family };
        let mut model =
            Glm::new(family).intercept(self.options.intercept).aliasing(Aliasing::DropLater);
        model.options.engine = self.options.engine.clone();
        let targets = Vec::from_iter(self.dataset.first_targets());

        let list = |mut names: Vec<String>| {
            names.dedup();
            printable(&listed(&names))
        };
        let reason = match model.fit(&self.flat_columns(width), &targets) {
            Ok(fit) if !fit.details.separated.is_empty() => format!(
                "{} of the rows can be predicted perfectly, so these coefficients run to infinity: {}",
                fit.details.separated.len(),
                list(fit.details.infinite.iter().map(|&index| names[index].clone()).collect())
            ),
            Err(Error::Separated { .. }) => format!(
                "every row can be predicted perfectly from the unpenalised columns: {}",
                list(names)
            ),
            _ => return Ok(()),
        };
        Err(Error::Separated { reason, advice: ADVICE })
    }

    /// The ordinary columns, and then the free modes of the smooths, which are `width` in all.
    fn flat_columns(&self, width: usize) -> Matrix {
        let smooths = self.structure.smooths.iter().zip(&self.reference.smooths);
        let modes = Vec::from_iter(
            smooths.flat_map(|(term, modes)| modes.kept_free().map(|mode| (&term.functions, mode))),
        );
        let rows = self.dataset.map_entries(8 * width, |_, entries| {
            let mut row = vec![0.0; width];
            let (ordinary, of_modes) = row.split_at_mut(self.structure.ordinary);
            for &(function, value) in entries {
                ordinary.get_mut(function).into_iter().for_each(|cell| *cell += value);
                for (cell, (functions, mode)) in of_modes.iter_mut().zip(&modes) {
                    if functions.contains(&function) {
                        *cell += value * mode[function - functions.start];
                    }
                }
            }
            row
        });
        Matrix::from_fn(rows.len(), width, |i, j| rows[i][j])
    }
}
