//! An updatable factorization of H = AᵀA + diag(l2), on columns that change a few at a time.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Panel, Solve, golden_sequence, norm};
use linreg_engine::dense::Engine;

/// Inner products alone can factor a column if this share of its length is outside the others' span.
const LEAST_PIVOT: f64 = 1e-3;

/// Columns of `a` with the curvature that a penalty adds to each.
#[derive(Clone, Copy)]
pub(crate) struct PenalisedColumns<'a> {
    pub a: &'a Matrix,
    pub norms: &'a [f64],
    pub l2: &'a [f64],
    pub engine: &'a Engine,
}

impl PenalisedColumns<'_> {
    /// Adds `factor·A·weights` over the `support` to `sum`.
    pub fn add_to(&self, sum: &mut [f64], factor: f64, support: &[usize], weights: &[f64]) {
        for (&j, weight) in support.iter().zip(weights) {
            self.engine.isa.axpy(sum, factor * weight, self.a.column(j));
        }
    }

    /// `Aᵀ·vector` over the `support`.
    pub fn products(&self, support: &[usize], vector: &[f64]) -> Vec<f64> {
        support.iter().map(|&j| self.engine.isa.dot(self.a.column(j), vector)).collect()
    }

    /// The square root of diagonal entry `j` of H.
    pub fn length(&self, j: usize) -> f64 {
        (self.norms[j] * self.norms[j] + self.l2[j]).sqrt()
    }

    /// The Cholesky factor of H on the `support`, from its Gram matrix.
    fn cholesky(&self, support: &[usize]) -> Option<Matrix> {
        let mut stack = Panel::zeros(self.a.nrows().max(1), support.len());
        let mut products = Matrix::zeros(support.len(), support.len());
        for (k, &j) in support.iter().enumerate() {
            stack.column_mut(k)[..self.a.nrows()].copy_from_slice(self.a.column(j));
            products[(k, k)] = self.l2[j];
        }
        self.engine.backend.add_gram(&stack, &mut products);
        self.engine.backend.cholesky(products)
    }

    /// `l2[j]`, floored so that Woodbury can divide by it. Newton's method corrects for the floor.
    fn diagonal(&self, j: usize) -> f64 {
        self.l2[j].max(1e-10 * self.norms[j] * self.norms[j])
    }
}

#[derive(Clone)]
pub(crate) enum Hessian {
    /// The columns of the upper triangle R, where RᵀR = H.
    Triangle(Vec<Vec<f64>>),
    /// An N × N system from the Woodbury identity, for far more active columns than rows.
    Woodbury(Woodbury),
}

#[derive(Clone)]
pub(crate) struct Woodbury {
    /// Σ aaᵀ/l2 over the active columns a, not counting the `pending` changes.
    products: Matrix,
    /// Columns added (+1) or removed (−1) since `products` was last updated.
    pending: Vec<(usize, f64)>,
    /// The Cholesky factor of I + `products`, or `None` if it is out of date.
    factor: Option<Matrix>,
}

/// A column that is nearly a linear combination of the support, with these `weights`.
pub(crate) struct Dependent {
    pub weights: Vec<f64>,
    /// The squared length of the column's part outside the support's span, penalty included.
    pub curvature: f64,
}

impl Hessian {
    /// Factors H on the `support` from scratch, as is needed when `l2` changes.
    pub fn new(columns: PenalisedColumns<'_>, support: &[usize]) -> Self {
        let (PenalisedColumns { a, l2, norms, engine }, size) = (columns, support.len());
        if size > Self::most_in_a_triangle(a.nrows()) {
            let pending = support.iter().map(|&j| (j, 1.0)).collect();
            return Self::Woodbury(Woodbury {
                products: Matrix::zeros(a.nrows(), a.nrows()),
                pending,
                factor: None,
            });
        }
        if size == 0 {
            return Self::Triangle(Vec::new());
        }
        let by_products = || columns.cholesky(support);
        let is_well_conditioned = support.iter().all(|&j| l2[j] >= 1e-8 * norms[j] * norms[j]);
        let triangle = is_well_conditioned.then(by_products).flatten().unwrap_or_else(|| {
            let mut stack = Matrix::zeros(a.nrows() + size, size);
            for (k, &j) in support.iter().enumerate() {
                stack.column_mut(k)[..a.nrows()].copy_from_slice(a.column(j));
                stack[(a.nrows() + k, k)] = l2[j].sqrt();
            }
            engine.backend.qr_triangle(&stack)
        });
        Self::of_triangle(&triangle)
    }

    /// Factors H on a `support` that is not empty, unless its columns are close to dependent.
    pub fn if_well_conditioned(columns: PenalisedColumns<'_>, support: &[usize]) -> Option<Self> {
        if support.len() > Self::most_in_a_triangle(columns.a.nrows()) {
            return Some(Self::new(columns, support));
        }
        let triangle = columns.cholesky(support)?;
        let is_clear =
            |(k, &j): (usize, &usize)| triangle[(k, k)] > LEAST_PIVOT * columns.length(j);
        support.iter().enumerate().all(is_clear).then(|| Self::of_triangle(&triangle))
    }

    fn of_triangle(triangle: &Matrix) -> Self {
        Self::Triangle(
            triangle.columns().enumerate().map(|(k, column)| column[..=k].to_vec()).collect(),
        )
    }

    /// The sum of the leverages of the first `nrows` rows of A. `None` if H is numerically singular.
    pub fn total_leverage(
        &mut self,
        columns: PenalisedColumns<'_>,
        support: &[usize],
        nrows: usize,
    ) -> Option<f64> {
        let Engine { backend, isa } = columns.engine;
        Some(match self {
            Self::Triangle(r) => {
                let leverage = |i: usize| {
                    let mut row = Vec::from_iter(support.iter().map(|&j| columns.a[(i, j)]));
                    forward(r, columns, &mut row);
                    isa.dot(&row, &row)
                };
                (0..nrows).map(leverage).sum()
            }
            Self::Woodbury(woodbury) => {
                let lengths = backend.invert_triangle(woodbury.factor(columns)?).row_lengths();
                lengths[..nrows].iter().map(|length| 1.0 - length * length).sum()
            }
        })
    }

    /// The most that this factorization overstates any `l2` of the `support`, as a factor.
    pub fn damping(&self, columns: PenalisedColumns<'_>, support: &[usize]) -> f64 {
        let is_floored = |&&j: &&usize| matches!(self, Self::Woodbury(_)) && columns.l2[j] > 0.0;
        let factors =
            support.iter().filter(is_floored).map(|&j| columns.diagonal(j) / columns.l2[j]);
        factors.fold(1.0, f64::max)
    }

    pub fn most_in_a_triangle(nrows: usize) -> usize {
        nrows + nrows.max(256) / 2
    }

    /// Updates the factorization after every `l2` has been multiplied by `ratio`.
    pub fn rescale(&mut self, columns: PenalisedColumns<'_>, support: &[usize], ratio: f64) {
        match self {
            Self::Woodbury(woodbury)
                if ratio.is_normal()
                    && support.iter().all(|&j| columns.diagonal(j) == columns.l2[j]) =>
            {
                woodbury.products.as_mut_slice().iter_mut().for_each(|product| *product /= ratio);
                woodbury.factor = None;
            }
            _ => *self = Self::new(columns, support),
        }
    }

    /// Replaces `vector` by H⁻¹ times it. `None` if H is numerically singular.
    pub fn solve(
        &mut self,
        columns: PenalisedColumns<'_>,
        support: &[usize],
        vector: &mut [f64],
    ) -> Option<()> {
        match self {
            Self::Triangle(r) => {
                forward(r, columns, vector);
                backward(r, columns, vector);
            }
            Self::Woodbury(woodbury) => {
                vector
                    .iter_mut()
                    .zip(support)
                    .for_each(|(entry, &j)| *entry /= columns.diagonal(j));
                let (factor, mut image) =
                    (woodbury.factor(columns)?, Matrix::zeros(columns.a.nrows(), 1));
                columns.add_to(image.column_mut(0), 1.0, support, vector);
                for system in [Solve::Transposed, Solve::Direct] {
                    columns.engine.backend.solve_triangle(factor, system, &mut image);
                }
                for ((entry, product), &j) in
                    vector.iter_mut().zip(columns.products(support, image.column(0))).zip(support)
                {
                    *entry -= product / columns.diagonal(j);
                }
            }
        }
        Some(())
    }

    /// Appends column `j`, unless at most a fraction `least` of it lies outside the support's span.
    pub fn push(
        &mut self,
        columns: PenalisedColumns<'_>,
        support: &[usize],
        j: usize,
        least: f64,
    ) -> Result<(), Dependent> {
        let r = match self {
            Self::Triangle(r) => r,
            Self::Woodbury(woodbury) => {
                woodbury.change(j, 1.0);
                return Ok(());
            }
        };
        // This is Gram–Schmidt with reorthogonalisation. It uses only R, so Q is never stored.
        let (mut rest, mut above, mut weights) =
            (columns.a.column(j).to_vec(), vec![0.0; r.len()], vec![0.0; r.len()]);
        let mut curvature = columns.length(j).powi(2);
        for _ in 0..3 {
            let mut step = columns.products(support, &rest);
            step.iter_mut()
                .zip(support)
                .zip(&weights)
                .for_each(|((step, &k), weight)| *step -= columns.l2[k] * weight);
            forward(r, columns, &mut step);
            columns.engine.isa.axpy(&mut above, 1.0, &step);
            backward(r, columns, &mut step);
            columns.engine.isa.axpy(&mut weights, 1.0, &step);
            columns.add_to(&mut rest, -1.0, support, &step);
            let of_penalty: f64 = support
                .iter()
                .zip(&weights)
                .map(|(&k, weight)| columns.l2[k] * weight * weight)
                .sum();
            let left = columns.engine.isa.dot(&rest, &rest) + of_penalty + columns.l2[j];
            if std::mem::replace(&mut curvature, left) < 1e3 * left {
                break;
            }
        }
        let terms: f64 =
            support.iter().zip(&weights).map(|(&k, weight)| columns.norms[k] * weight.abs()).sum();
        if curvature.sqrt() <= least * (columns.norms[j] + terms) {
            return Err(Dependent { weights, curvature });
        }
        above.push(curvature.sqrt());
        r.push(above);
        Ok(())
    }

    /// Appends the `entrants` in turn, until one is close to dependent, and returns how many it took.
    /// This reads the `support` once for every four, where `push` reads it twice for each.
    pub fn extend(
        &mut self,
        columns: PenalisedColumns<'_>,
        support: &[usize],
        entrants: &[usize],
    ) -> usize {
        const BAND: usize = 4;
        let Self::Triangle(r) = self else { return 0 };
        let (isa, all) = (columns.engine.isa, [support, entrants].concat());
        for band in entrants.chunks(BAND) {
            let earlier = &all[..r.len() + band.len() - 1];
            // A short band repeats its columns.
            let own_columns = [0, 1, 2, 3].map(|k| columns.a.column(band[k % band.len()]));
            let mut products = [(); BAND].map(|()| vec![0.0; earlier.len()]);
            for (k, &j) in earlier.iter().enumerate() {
                let mut entries = isa.dots(columns.a.column(j), own_columns);
                if let Some(column) = r.get(k) {
                    let solved = isa.dots(&column[..k], products.each_ref().map(Vec::as_slice));
                    entries = std::array::from_fn(|own| (entries[own] - solved[own]) / column[k]);
                }
                products.iter_mut().zip(entries).for_each(|(own, entry)| own[k] = entry);
            }
            let known = r.len();
            for (mut above, &j) in products.into_iter().zip(band) {
                above.truncate(r.len());
                forward_from(known, r, columns, &mut above);
                let pivot = (columns.length(j).powi(2) - isa.dot(&above, &above)).max(0.0).sqrt();
                if pivot <= LEAST_PIVOT * columns.length(j) {
                    return r.len() - support.len();
                }
                above.push(pivot);
                r.push(above);
            }
        }
        entrants.len()
    }

    /// Power-iteration estimates of the largest eigenvalues of H⁻¹ and of H, once H is scaled by
    /// dividing each row and column by its entry in `lengths`.
    pub fn extremes(
        &mut self,
        columns: PenalisedColumns<'_>,
        support: &[usize],
        lengths: &[f64],
    ) -> [f64; 2] {
        let inverse =
            largest_eigenvalue(lengths, |vector| _ = self.solve(columns, support, vector));
        let scales = Vec::from_iter(lengths.iter().map(|length| length.recip()));
        [inverse, largest_eigenvalue(&scales, |vector| self.multiply(columns, support, vector))]
    }

    /// Replaces `vector` by H times it.
    fn multiply(&self, columns: PenalisedColumns<'_>, support: &[usize], vector: &mut [f64]) {
        let isa = columns.engine.isa;
        if let Self::Triangle(r) = self {
            let mut image = vec![0.0; r.len()];
            r.iter().zip(&*vector).for_each(|(column, &entry)| isa.axpy(&mut image, entry, column));
            vector.iter_mut().zip(r).for_each(|(entry, column)| *entry = isa.dot(column, &image));
            return;
        }
        let mut image = vec![0.0; columns.a.nrows()];
        columns.add_to(&mut image, 1.0, support, vector);
        for ((entry, product), &j) in
            vector.iter_mut().zip(columns.products(support, &image)).zip(support)
        {
            *entry = product + columns.l2[j] * *entry;
        }
    }

    /// Removes column `j`, which is at `position` in the support.
    pub fn remove(&mut self, position: usize, j: usize) {
        let r = match self {
            Self::Triangle(r) => r,
            Self::Woodbury(woodbury) => return woodbury.change(j, -1.0),
        };
        // Each later column then has an entry below the diagonal, which a Givens rotation removes.
        r.remove(position);
        let mut rotations: Vec<(f64, f64)> = Vec::new();
        for column in &mut r[position..] {
            for (i, &(cos, sin)) in (position..).zip(&rotations) {
                (column[i], column[i + 1]) =
                    (cos * column[i] + sin * column[i + 1], cos * column[i + 1] - sin * column[i]);
            }
            let (below, last) = (column.pop().unwrap_or(0.0), column.len() - 1);
            let length = column[last].hypot(below);
            rotations.push((column[last] / length, below / length));
            column[last] = length;
        }
    }
}

impl Woodbury {
    fn change(&mut self, j: usize, sign: f64) {
        self.pending.push((j, sign));
        self.factor = None;
    }

    fn factor(&mut self, columns: PenalisedColumns<'_>) -> Option<&Matrix> {
        const BAND: usize = 256;
        let (PenalisedColumns { a, engine, .. }, size) = (columns, self.products.nrows());
        for band in std::mem::take(&mut self.pending).chunks(BAND) {
            let plain = Matrix::from_fn(size, band.len(), |i, k| a[(i, band[k].0)]);
            let weights: Vec<f64> =
                band.iter().map(|&(j, sign)| sign / columns.diagonal(j)).collect();
            let weighted = Matrix::from_fn(size, band.len(), |i, k| plain[(i, k)] * weights[k]);
            engine.backend.add_product(
                &mut self.products,
                1.0,
                Plain(&weighted),
                Transposed(&plain),
            );
        }
        if self.factor.is_none() {
            let mut sum = self.products.clone();
            (0..size).for_each(|i| sum[(i, i)] += 1.0);
            self.factor = engine.backend.cholesky(sum);
        }
        self.factor.as_ref()
    }
}

fn forward(r: &[Vec<f64>], columns: PenalisedColumns<'_>, vector: &mut [f64]) {
    forward_from(0, r, columns, vector);
}

/// Finishes a forward substitution whose entries before the `first` are already solved.
fn forward_from(first: usize, r: &[Vec<f64>], columns: PenalisedColumns<'_>, vector: &mut [f64]) {
    for (k, column) in r.iter().enumerate().skip(first) {
        vector[k] = (vector[k] - columns.engine.isa.dot(&column[..k], &vector[..k])) / column[k];
    }
}

fn backward(r: &[Vec<f64>], columns: PenalisedColumns<'_>, vector: &mut [f64]) {
    for (k, column) in r.iter().enumerate().rev() {
        vector[k] /= column[k];
        let (earlier, own) = vector.split_at_mut(k);
        columns.engine.isa.axpy(earlier, -own[0], column);
    }
}

/// A power-iteration estimate of the largest eigenvalue of S·M·S, where S = diag(`scales`) and
/// `apply` multiplies by M.
fn largest_eigenvalue(scales: &[f64], mut apply: impl FnMut(&mut [f64])) -> f64 {
    const STEPS: usize = 4;
    let mut vector = golden_sequence(scales.len());
    for _ in 0..STEPS {
        let length = norm(&vector);
        vector.iter_mut().zip(scales).for_each(|(entry, scale)| *entry *= scale / length);
        apply(&mut vector);
        vector.iter_mut().zip(scales).for_each(|(entry, scale)| *entry *= scale);
    }
    norm(&vector)
}
