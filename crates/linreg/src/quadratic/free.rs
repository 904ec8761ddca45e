//! The combinations of columns that a penalty leaves free.

use linreg_core::{Matrix, dot, norm};
use linreg_engine::num::DEPENDENT;
use linreg_engine::solve::Intercept;

use super::loadings::Contrast;
use super::root::Root;

/// A Gram–Schmidt QR factorization of the unpenalised combinations of a root's columns.
#[derive(Debug, Default)]
pub(super) struct FreeColumns {
    /// The orthonormal columns Q. In wide data, the first may be the direction removed by centring.
    pub(super) basis: Vec<Vec<f64>>,
    /// Each independent free combination, with its coordinates in `basis` (its column of R).
    pub(super) columns: Vec<(Contrast, Vec<f64>)>,
}

impl FreeColumns {
    pub(super) fn new(root: &Root, contrasts: Vec<Contrast>) -> Self {
        let mut free = Self::default();
        if let (Some((_, roots)), Intercept::Free) = (&root.origins, root.moments.intercept) {
            free.basis
                .push(roots.iter().map(|entry| entry / root.moments.weight.hi.sqrt()).collect());
        }
        for contrast in contrasts {
            let mut column = vec![0.0; root.rows.nrows()];
            for &(j, weight) in &contrast {
                column
                    .iter_mut()
                    .zip(root.rows.column(j))
                    .for_each(|(sum, entry)| *sum += weight * entry);
            }
            // The terms of a combination can cancel, as the levels of a factor do once centred.
            let whole: f64 =
                contrast.iter().map(|&(j, weight)| weight.abs() * norm(root.rows.column(j))).sum();
            let mut coordinates = free.remove_from(&mut column);
            // Gram–Schmidt is repeated, to remove what rounding left.
            coordinates
                .iter_mut()
                .zip(free.remove_from(&mut column))
                .for_each(|(sum, more)| *sum += more);
            let length = norm(&column);
            if length > DEPENDENT * whole {
                coordinates.push(length);
                free.basis.push(column.iter().map(|entry| entry / length).collect());
                free.columns.push((contrast, coordinates));
            }
        }
        free
    }

    /// Projects `basis` out of `vector`, and returns the coordinates that were removed.
    fn remove_from(&self, vector: &mut [f64]) -> Vec<f64> {
        let remove = |direction: &Vec<f64>| {
            let along = dot(direction, vector);
            vector.iter_mut().zip(direction).for_each(|(entry, term)| *entry -= along * term);
            along
        };
        self.basis.iter().map(remove).collect()
    }

    pub(super) fn remove_from_columns(&self, matrix: &mut Matrix) {
        (0..matrix.ncols()).for_each(|j| _ = self.remove_from(matrix.column_mut(j)));
    }

    /// Adds to `coefficients` the multiples of the free combinations that fit `wanted`.
    pub(super) fn fit(&self, wanted: &[f64], coefficients: &mut [f64]) {
        let mut sides: Vec<f64> =
            self.basis.iter().map(|direction| dot(direction, wanted)).collect();
        for (contrast, coordinates) in self.columns.iter().rev() {
            let own = coordinates.len() - 1;
            let multiple = sides[own] / coordinates[own];
            contrast.iter().for_each(|&(j, weight)| coefficients[j] += multiple * weight);
            sides.iter_mut().zip(coordinates).for_each(|(side, term)| *side -= multiple * term);
        }
    }
}
