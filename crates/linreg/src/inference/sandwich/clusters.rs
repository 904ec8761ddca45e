//! The meat of the cluster-robust sandwich: the sum of outer products of clusters' total scores.

use foldhash::HashMap;
use linreg_core::{Matrix, Result};
use linreg_engine::data::{Dataset, Factor};
use linreg_engine::num::Dd;
use linreg_engine::pass::ClusterProducts;

use super::sums::MeatPass;
use crate::check;

/// The most `f64` values held at a time for the cluster totals of one clustering.
const MOST_TOTALS: usize = 1 << 24;

/// The sum of the outer products of one clustering's totals, and its number of clusters.
type Squares = (Matrix, usize);

impl MeatPass<'_> {
    /// The cluster-robust meat, and the number of clusters in each clustering of `ways`.
    pub(super) fn by_clusters(&self, ways: &[Factor]) -> Result<(Matrix, Vec<usize>)> {
        let dataset = self.source.dataset();
        let fits =
            |groups: &Factor| groups.count.min(dataset.nrows()) * self.length() <= MOST_TOTALS;
        let each = match self.of_sparse_rows(ways)? {
            Some(each) => each,
            None if ways.iter().all(fits) => self.in_one_pass(dataset, ways)?,
            None => ways.iter().map(|groups| self.in_bands(groups)).collect::<Result<_>>()?,
        };

        let (mut meat, mut counts) = (Matrix::zeros(self.size, self.size), Vec::new());
        for (((squares, count), groups), sign) in each.into_iter().zip(ways).zip([1.0, 1.0, -1.0]) {
            let count = if self.size == 0 { groups.count } else { count };
            let allowed = 2..=self.tally.rows.max(2);
            check::count("the number of clusters", count, allowed, "among the usable rows")?;
            let factor = sign * count as f64 / (count as f64 - 1.0);
            self.engine.isa.axpy(meat.as_mut_slice(), factor, squares.as_slice());
            counts.push(count);
        }
        Ok((meat, counts))
    }

    /// Sums every clustering in one pass, with a total for each cluster that has rows in `dataset`.
    fn in_one_pass(&self, dataset: &Dataset<'_>, ways: &[Factor]) -> Result<Vec<Squares>> {
        let nrows = dataset.nrows();
        let start = |rows, otherwise: Places| -> Vec<ClusterSums> {
            let places = |count| {
                if count <= rows { Places::Listed(vec![NOWHERE; count]) } else { otherwise.clone() }
            };
            ways.iter().map(|groups| ClusterSums::new(places(groups.count))).collect()
        };
        // Segments with several rows per cluster leave less to merge, if the rows fill 8 of them.
        let long = ways.iter().map(|groups| 4 * groups.count).filter(|&rows| rows <= nrows / 8);
        let least_rows = long.max().unwrap_or(0).min(MOST_TOTALS / self.length());
        let mut totals = start(nrows, Places::Hashed(HashMap::default()));
        self.for_each_score(
            dataset,
            least_rows,
            || start(least_rows, Places::Latest(NOWHERE)),
            #[inline(always)]
            |part, row, score| {
                for (sums, groups) in part.iter_mut().zip(ways) {
                    sums.add(groups.of_row[row], score);
                }
            },
            |part| {
                totals
                    .iter_mut()
                    .zip(part)
                    .for_each(|(total, sums)| total.merge(sums, self.length()))
            },
        )?;
        let squared = |total: ClusterSums| {
            let mut squares = Matrix::zeros(self.size, self.size);
            self.add_rows(&mut squares, &total.sums);
            (squares, total.clusters.len())
        };
        Ok(totals.into_iter().map(squared).collect())
    }

    /// Sums one clustering a limited number of clusters at a time, to bound the memory of totals.
    fn in_bands(&self, groups: &Factor) -> Result<Squares> {
        let (dataset, isa) = (self.source.dataset(), self.engine.isa);
        let (rows, starts) = groups.sorted((0..dataset.nrows()).map(|i| dataset.x().source_row(i)));
        let band = (MOST_TOTALS / 4 / self.length()).max(1);
        let (mut all, mut count) = (Matrix::zeros(self.size, self.size), 0);
        for first in (0..groups.count).step_by(band) {
            let rows = &rows[starts[first]..starts[groups.count.min(first + band)]];
            if !rows.is_empty() {
                for (squares, clusters) in
                    self.in_one_pass(&dataset.pick(rows), std::slice::from_ref(groups))?
                {
                    isa.axpy(all.as_mut_slice(), 1.0, squares.as_slice());
                    count += clusters;
                }
            }
        }
        Ok((all, count))
    }

    /// Sums the clusterings of a sparse basis, or gives `None` if that does not apply or pay.
    /// Whitening would make rows dense, so this sums in double-double and whitens the result once.
    fn of_sparse_rows(&self, ways: &[Factor]) -> Result<Option<Vec<Squares>>> {
        let (dataset, engine) = (self.source.dataset(), self.engine);
        // Whitening the result costs about as much as whitening this many rows for each coordinate.
        let is_worthwhile =
            self.source.sparse().is_some() && dataset.nrows() > 8 * self.size && self.size > 0;
        let Some(projection) = self.projection.as_ref().filter(|_| is_worthwhile) else {
            return Ok(None);
        };
        let Some(products) = ClusterProducts::new(dataset, &projection.scaling) else {
            return Ok(None);
        };

        let weights = &projection.weights;
        let mut of_residual = projection.clone();
        of_residual.weights = Matrix::from_fn(weights.nrows(), 1, |i, _| weights[(i, self.size)]);
        let (residuals, roots) = of_residual.collect(dataset, engine, 1)?;
        let usable = (0..dataset.nrows()).filter(|&i| roots[i] > 0.0);
        let mut factors = vec![0.0; ways[0].of_row.len()];
        usable.clone().for_each(|i| factors[dataset.x().source_row(i)] = residuals[(i, 0)]);

        // The totals are not shifted, so the shifts move into the weights of the ones.
        let mut whitening =
            Matrix::from_fn(dataset.features() + 1, self.size, |i, k| weights[(i, k)]);
        for k in 0..self.size {
            let shift = |j: usize| Dd::from(projection.scaling.shift(j)) * weights[(j + 1, k)];
            whitening[(0, k)] -= (0..dataset.features()).map(shift).sum();
        }
        let squared = |groups: &Factor| {
            let (rows, starts) = groups.sorted(usable.clone().map(|i| dataset.x().source_row(i)));
            let half = engine.isa.product(&products.sum(&rows, &starts, &factors)?, &whitening);
            let squares = engine.isa.product(&half.transpose(), &whitening).map(|sum| sum.hi);
            Ok((squares, starts.windows(2).filter(|ends| ends[0] < ends[1]).count()))
        };
        ways.iter().map(squared).collect::<Result<_>>().map(Some)
    }
}

const NOWHERE: usize = usize::MAX;

/// A map from each cluster to the offset of its sum in `ClusterSums::sums`.
#[derive(Clone)]
enum Places {
    Listed(Vec<usize>),
    /// A hash map, for when the rows can hold only a few of all the clusters.
    Hashed(HashMap<usize, usize>),
    /// Only the last row's offset. A cluster that recurs gets a new sum, which the merge adds.
    Latest(usize),
}

/// A sum for each cluster that has occurred, in order of first appearance.
struct ClusterSums {
    places: Places,
    clusters: Vec<usize>,
    sums: Vec<f64>,
}

impl ClusterSums {
    fn new(places: Places) -> Self {
        Self { places, clusters: Vec::new(), sums: Vec::new() }
    }

    #[inline(always)]
    fn add(&mut self, cluster: usize, score: &[f64]) {
        let place = match &mut self.places {
            Places::Listed(places) => &mut places[cluster],
            Places::Hashed(places) => places.entry(cluster).or_insert(NOWHERE),
            Places::Latest(place) => {
                if self.clusters.last() != Some(&cluster) {
                    *place = NOWHERE;
                }
                place
            }
        };
        if *place == NOWHERE {
            *place = self.sums.len();
            self.clusters.push(cluster);
            return self.sums.extend_from_slice(score);
        }
        self.sums[*place..].iter_mut().zip(score).for_each(|(sum, term)| *sum += term);
    }

    fn merge(&mut self, later: Self, length: usize) {
        for (cluster, sum) in later.clusters.into_iter().zip(later.sums.chunks_exact(length)) {
            self.add(cluster, sum);
        }
    }
}
