//! The state of one group: its buffered rows and its summary.

use datafusion::common::{Result, exec_datafusion_err, exec_err};
use linreg::{
    Columns, Error, Estimator, Fit, MatrixView, Model, SufficientStats, Target, Weighted,
};

use crate::call::Call;

/// One group. A summary has a fixed cost to make and send, so rows are buffered to repay it.
#[derive(Debug, Default)]
pub struct Group {
    pub rows: Vec<f64>,
    pub summary: Option<Box<SufficientStats>>,
    /// The summary's size in bytes, cached because every row needs it and counting walks the names.
    summary_size: usize,
}

impl Call {
    /// The number of values that a group buffers before it sums them.
    pub fn buffer_capacity(&self) -> usize {
        (256 * self.width()).max(2048)
    }

    /// Calls `work` on views of the x and y in a row-major buffer.
    fn with_rows<T>(
        &self,
        rows: &[f64],
        work: impl FnOnce(&MatrixView<'_>, &dyn Target) -> linreg::Result<T>,
    ) -> linreg::Result<T> {
        let (width, first_x) = (self.width(), self.first_x());
        let columns = |left: usize, ncols: usize| {
            MatrixView::with_strides(&rows[left..], (rows.len() / width, ncols), (width, 1))
                .map(|view| view.with_rounding_units(&self.rounding_units[left..][..ncols]))
        };
        let (y, x) = (columns(0, 1)?, columns(first_x, width - first_x)?);
        if first_x == 1 {
            work(&x, &y)
        } else {
            work(&x, &Weighted::precision(&y, &columns(1, 1)?))
        }
    }
}

impl Group {
    /// The bytes that the group holds on the heap.
    pub fn size(&self) -> usize {
        size_of::<f64>() * self.rows.capacity() + self.summary_size
    }

    /// Calls `change` on the summary, which is created if absent, and on the buffered rows.
    fn change_summary(
        &mut self,
        call: &Call,
        change: impl FnOnce(&mut SufficientStats, &[f64]) -> linreg::Result<()>,
    ) -> Result<()> {
        let summary = self.summary.get_or_insert_with(|| Box::new(call.empty.clone()));
        let changed = change(summary, &self.rows);
        self.summary_size = summary.size_in_bytes();
        changed.map_err(|error| call.explain(error))
    }

    /// Buffers whole rows, given in row-major order, and sums the buffer once it is full.
    #[inline]
    pub fn extend(&mut self, call: &Call, rows: impl Iterator<Item = f64>) -> Result<()> {
        self.rows.extend(rows);
        if self.rows.len() < call.buffer_capacity() { Ok(()) } else { self.flush(call) }
    }

    /// Adds columns of `f64` to the summary without buffering them.
    pub fn add_columns(&mut self, call: &Call, columns: &[&[f64]]) -> Result<()> {
        self.change_summary(call, |summary, _| {
            let x = Columns::new(&columns[call.first_x()..])?;
            match call.first_x() {
                1 => summary.add(&x, columns[0]),
                _ => summary.add(&x, &Weighted::precision(columns[0], columns[1])),
            }
        })
    }

    pub fn merge(&mut self, call: &Call, saved: &[u8]) -> Result<()> {
        let other = load(call.function.name(), saved)?;
        self.change_summary(call, |summary, _| summary.merge(&other))
    }

    /// Moves the buffered rows into the summary.
    pub fn flush(&mut self, call: &Call) -> Result<()> {
        if !self.rows.is_empty() {
            self.change_summary(call, |summary, rows| {
                call.with_rows(rows, |x, y| summary.add(x, y))
            })?;
            self.rows.clear();
        }
        Ok(())
    }

    /// The summary of all the group's rows, or `None` if no row is usable.
    pub fn total(&mut self, call: &Call) -> Result<Option<&SufficientStats>> {
        self.flush(call)?;
        Ok(self.summary.as_deref().filter(|summary| summary.nobs() > 0.0))
    }

    pub fn saved(&mut self, call: &Call) -> Result<Option<Vec<u8>>> {
        let saved = self.total(call)?.map(rmp_serde::to_vec).transpose();
        saved.map_err(|error| exec_datafusion_err!("{}: {error}", call.function.name()))
    }

    /// Fits `model` to the group, or gives `None` if no row is usable.
    pub fn fit<E: Estimator>(
        &mut self,
        call: &Call,
        model: &Model<E>,
    ) -> Result<Option<Fit<E::Details>>> {
        let fit = match self.summary {
            None if !self.rows.is_empty() => {
                Some(call.with_rows(&self.rows, |x, y| model.fit(x, y)))
            }
            _ => self.total(call)?.map(|summary| model.fit_stats(summary)),
        };
        match fit {
            Some(Err(Error::NoUsableRows { .. })) => Ok(None),
            fit => fit.transpose().map_err(|error| call.explain(error)),
        }
    }
}

pub fn load(function: &str, saved: &[u8]) -> Result<SufficientStats> {
    let mut rest = saved;
    let problem = match rmp_serde::from_read(&mut rest) {
        Ok(summary) if rest.is_empty() => return Ok(summary),
        Ok(_) => format!("{} bytes follow one", rest.len()),
        Err(error) => error.to_string(),
    };
    exec_err!("{function}: a value of {} bytes is not a saved summary: {problem}", saved.len())
}
