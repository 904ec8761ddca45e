//! A fit for each group of rows.

use linreg_core::{DesignMatrix, Keys, Result, Target, map_if_worthwhile};

use crate::fit::Fit;
use crate::limits;
use crate::model::{Estimator, Job, Model};

impl<E: Estimator> Model<E> {
    /// Fits the rows of each key on their own, in parallel. The keys need not be sorted, and come
    /// back in order of first appearance.
    ///
    /// Each result is that of a fresh fit of the group's rows, so a basis is learnt from them alone.
    /// A group that fails does not fail the rest, and its error names a row of the whole of `x`.
    ///
    /// ```
    /// let (x, y) = ([0.0, 0.0, 1.0, 1.0, f64::NAN], [1.0, 5.0, 3.0, 4.0, 0.0]);
    /// let fits = linreg::Ols::new().fit_groups(&x, &y, &["a", "b", "a", "b", "c"])?;
    /// assert_eq!((fits[1].0, fits[1].1.clone()?.slopes()), ("b", &[-1.0][..]));
    /// assert!(fits[2].1.is_err());
    /// # Ok::<(), linreg::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// For a bad option, or for inputs that are empty or differ in length.
    #[expect(
        clippy::type_complexity,
        reason = "a name would hide that it is a plain list of pairs"
    )]
    pub fn fit_groups<A, B, C, K: Keys<C> + ?Sized>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        keys: &K,
    ) -> Result<Vec<(K::Key, Result<Fit<E::Details>>)>> {
        /// Groups are handed to threads in runs of about this many rows.
        const ROWS_PER_TASK: usize = 8192;
        self.estimator.check()?;
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        let table = self.options.reading.table(x.view())?.with_targets(y.view().single()?, &[0])?;
        self.estimator.check_rows(&table)?;
        let options = self.options.named_like(&table.x())?;
        if options.reading.basis.is_none() {
            (0..table.x().ncols()).try_for_each(|j| table.x().require_unique(j))?;
            options.check_names()?;
        }
        let groups = keys.groups("keys");
        groups.check("keys", table.nrows(), table.missing())?;
        limits::check_result(groups.count, table.features())?;
        let (rows, starts) = groups.sorted_rows();
        let members: Vec<&[usize]> =
            starts.windows(2).map(|ends| &rows[ends[0]..ends[1]]).collect();

        let fit = |rows: &&[usize]| {
            let fit = |job: &Job<'_>| Ok(self.estimator.fit(job)?.swap_remove(0));
            self.with_learnt(&options, table.pick(rows), (table.nrows(), 1), fit)
        };
        let per_task = (ROWS_PER_TASK * groups.count / table.nrows()).clamp(1, 64);
        let cycles =
            table.nrows().saturating_mul(table.ncols()).saturating_add(10_000 * groups.count);
        let fits = map_if_worthwhile(members.chunks(per_task).collect(), cycles, |task| {
            task.iter().map(fit).collect::<Vec<_>>()
        });
        let firsts: Vec<usize> = members.iter().map(|rows| rows[0]).collect();
        Ok(keys.keys_of(&firsts).into_iter().zip(fits.into_iter().flatten()).collect())
    }
}
