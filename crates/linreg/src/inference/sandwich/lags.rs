//! The meat of Newey–West errors.
//!
//! Two rows' Bartlett weight is proportional to how many windows of `lags + 1` rows hold both.
//! So the meat is the sum of the outer products of the windows' score sums, over `lags + 1`.

use linreg_core::{Error, Matrix, Result, WeightKind};

use super::sums::{BAND, MeatPass};
use crate::{check, limits};

impl MeatPass<'_> {
    pub(super) fn by_lags(&self, lags: usize) -> Result<Matrix> {
        check::count("lags", lags, 0..=self.tally.rows - 1, "fewer than the usable rows")?;
        if self.source.dataset().weight_kind() == Some(WeightKind::Counts) {
            return Err(Error::Unsuitable {
                argument: "Newey–West",
                problem: "needs one row for each time, so it cannot take counts",
            });
        }
        limits::check_copy(lags + 1, self.size)?;
        let (length, mut all) = (self.length(), Slider::new(self, lags));
        // Windows ending in a segment's first rows start in earlier segments, so those rows wait.
        self.for_each_score(
            self.source.dataset(),
            32 * lags,
            || (Vec::new(), Slider::new(self, lags)),
            #[inline(always)]
            |(waiting, slider), _, score| {
                slider.advance(score);
                if waiting.len() < lags * length {
                    waiting.extend_from_slice(score);
                } else {
                    slider.record();
                }
            },
            |(waiting, slider)| {
                waiting.chunks_exact(length).for_each(|score| all.slide(score));
                if waiting.len() == lags * length {
                    all.jump_to(slider);
                }
            },
        )?;
        let nothing = vec![0.0; length];
        (0..lags).for_each(|_| all.slide(&nothing));
        all.flush();
        Ok(all.squares.map(|sum| sum / (lags + 1) as f64))
    }
}

/// A sliding window of scores, which accumulates the outer products of its successive sums.
struct Slider<'a> {
    pass: &'a MeatPass<'a>,
    ring: Vec<f64>,
    oldest: usize,
    sum: Vec<f64>,
    /// Window sums whose outer products are not yet in `squares`.
    recorded: Vec<f64>,
    squares: Matrix,
}

impl<'a> Slider<'a> {
    fn new(pass: &'a MeatPass<'a>, lags: usize) -> Self {
        let (ring, sum) = (vec![0.0; (lags + 1) * pass.length()], vec![0.0; pass.length()]);
        let squares = Matrix::zeros(pass.size, pass.size);
        Self { pass, ring, oldest: 0, sum, recorded: Vec::new(), squares }
    }

    #[inline(always)]
    fn advance(&mut self, score: &[f64]) {
        for ((sum, &new), old) in self.sum.iter_mut().zip(score).zip(&mut self.ring[self.oldest..])
        {
            *sum += new - std::mem::replace(old, new);
        }
        let next = self.oldest + score.len();
        self.oldest = if next == self.ring.len() { 0 } else { next };
    }

    #[inline(always)]
    fn record(&mut self) {
        self.recorded.extend_from_slice(&self.sum);
        if self.recorded.len() == BAND * self.sum.len() {
            self.flush();
        }
    }

    fn slide(&mut self, score: &[f64]) {
        self.advance(score);
        self.record();
    }

    fn flush(&mut self) {
        self.pass.add_rows(&mut self.squares, &self.recorded);
        self.recorded.clear();
    }

    /// Continues from the window of `later`, the next segment's slider, and adds its `squares`.
    fn jump_to(&mut self, mut later: Self) {
        self.flush();
        let earlier = self.squares.as_slice();
        later.squares.as_mut_slice().iter_mut().zip(earlier).for_each(|(sum, term)| *sum += term);
        *self = later;
    }
}
