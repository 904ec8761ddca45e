//! A fit for each group of rows.

use linreg_core::{DesignMatrix, Result, Target};
use linreg_engine::data::{Dataset, Keys};
use linreg_engine::parallel::map_if_worthwhile;

use crate::family::with_proportions;
use crate::fit::{Estimator, Fit, Model, Options};
use crate::limits;
use crate::models::{GaussianProcess, Kernel, ProcessFit};

impl<E: Estimator> Model<E> {
    /// Fits the rows of each key on their own, in parallel. The keys need not be sorted, and come
    /// back in order of first appearance.
    ///
    /// Each result is that of a fresh fit of the group's rows, so a basis is learnt from them alone.
    /// A group that fails does not fail the rest, and its error counts rows in the whole of `x`.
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
        self.check()?;
        let x = x.lend("x")?;
        with_proportions(self.options.family, y.lend_target()?.view(), |observed| {
            let dataset = self.options.dataset(x.view())?.with_targets(observed, &[0])?;
            let dataset = dataset.with_clusters(self.estimator.clusters())?;
            let options = self.options.named_like(&dataset.x())?;
            fit_each(&options, dataset, keys, |group| {
                self.with_learnt(&options, group, dataset.nrows(), 1, |job| {
                    self.estimator.fit_one(job)
                })
            })
        })
    }
}

impl<K: Kernel> GaussianProcess<K> {
    /// Fits and tunes a process on the rows of each key, as [`Model::fit_groups`] does.
    ///
    /// # Errors
    ///
    /// For inputs that are empty or differ in length.
    #[expect(
        clippy::type_complexity,
        reason = "a name would hide that it is a plain list of pairs"
    )]
    pub fn fit_groups<A, B, C, G: Keys<C> + ?Sized>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        keys: &G,
    ) -> Result<Vec<(G::Key, Result<ProcessFit<K>>)>> {
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        let dataset = self.options.dataset(x.view())?.with_targets(y.view().single()?, &[0])?;
        fit_each(&self.options.named_like(&dataset.x())?, dataset, keys, |group| {
            self.fit_dataset(&group)
        })
    }
}

/// Pairs each key with what `fit` makes of its rows.
fn fit_each<C, K: Keys<C> + ?Sized, T: Send>(
    options: &Options,
    dataset: Dataset<'_>,
    keys: &K,
    fit: impl Fn(Dataset<'_>) -> T + Sync,
) -> Result<Vec<(K::Key, T)>> {
    /// Groups are handed to threads in runs of about this many rows.
    const ROWS_PER_TASK: usize = 8192;
    if options.basis.is_none() {
        (0..dataset.x().ncols()).try_for_each(|j| dataset.x().require_unique(j))?;
        options.check_names()?;
    }
    let groups = keys.groups("keys");
    groups.check("keys", dataset.nrows(), dataset.missing())?;
    limits::check_result(groups.count, dataset.features())?;

    let (rows, starts) = groups.sorted_rows();
    let members: Vec<&[usize]> = starts.windows(2).map(|ends| &rows[ends[0]..ends[1]]).collect();
    let per_task = (ROWS_PER_TASK * groups.count / dataset.nrows()).clamp(1, 64);
    let cycles =
        dataset.nrows().saturating_mul(dataset.ncols()).saturating_add(10_000 * groups.count);
    let fits = map_if_worthwhile(members.chunks(per_task).collect(), cycles, |task| {
        task.iter().map(|rows| fit(dataset.pick(rows))).collect::<Vec<_>>()
    });
    let firsts: Vec<usize> = members.iter().map(|rows| rows[0]).collect();
    Ok(keys.keys_of(&firsts).into_iter().zip(fits.into_iter().flatten()).collect())
}
