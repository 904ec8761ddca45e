//! The meat of clustered errors: the squares of each cluster's total score.

use foldhash::HashMap;
use linreg_core::{Groups, Matrix, Result};

use super::sums::Sums;
use crate::{check, limits};

impl Sums<'_> {
    /// The meat, and the number of clusters of each way.
    pub(super) fn by_clusters(&self, ways: &[Groups]) -> Result<(Matrix, Vec<usize>)> {
        let nrows = self.source.0.nrows();
        ways.iter()
            .try_for_each(|groups| limits::check_copy(groups.count.min(nrows), self.size))?;
        let start = |rows, otherwise: Places| -> Vec<ClusterSums> {
            let places = |count| {
                if count <= rows { Places::Listed(vec![NOWHERE; count]) } else { otherwise.clone() }
            };
            ways.iter().map(|groups| ClusterSums::new(places(groups.count))).collect()
        };
        // A segment with several rows of each cluster leaves little to merge, if there can be enough such.
        let long = ways.iter().map(|groups| 4 * groups.count).filter(|&rows| rows <= nrows / 8);
        let least_rows = long.max().unwrap_or(0);
        let mut totals = start(nrows, Places::Hashed(HashMap::default()));
        self.for_each_score(
            (least_rows, || start(least_rows, Places::Latest(NOWHERE))),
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

        let (mut meat, mut counts) = (Matrix::zeros(self.size, self.size), Vec::new());
        for ((total, groups), sign) in totals.iter().zip(ways).zip([1.0, 1.0, -1.0]) {
            let count = if self.size == 0 { groups.count } else { total.clusters.len() };
            let allowed = 2..=self.design.tally.rows.max(2);
            check::count("the number of clusters", count, allowed, "among the usable rows")?;
            self.add_rows(&mut meat, sign * count as f64 / (count as f64 - 1.0), &total.sums);
            counts.push(count);
        }
        Ok((meat, counts))
    }
}

const NOWHERE: usize = usize::MAX;

/// Where each cluster's sum is.
#[derive(Clone)]
enum Places {
    Listed(Vec<usize>),
    /// For rows that can have only a few of all the clusters.
    Hashed(HashMap<usize, usize>),
    /// Only that of the last row: a cluster that comes back gets another sum, for the merge to add.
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
