//! Square matrices of a level's few effects, which stay off the heap.

use std::ops::{Index, IndexMut};

use smallvec::{SmallVec, smallvec};

/// A vector with an entry for each effect, or any other short list.
pub(super) type Short = SmallVec<[f64; 9]>;

/// A square matrix, stored column by column.
#[derive(Clone, Debug)]
pub(super) struct Small {
    size: usize,
    pub cells: Short,
}

impl Index<(usize, usize)> for Small {
    type Output = f64;
    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.cells[j * self.size + i]
    }
}

impl IndexMut<(usize, usize)> for Small {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.cells[j * self.size + i]
    }
}

impl Small {
    #[inline]
    pub fn new(size: usize, cells: &[f64]) -> Self {
        Self { size, cells: Short::from_slice(cells) }
    }

    #[inline(always)]
    pub fn from_fn(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        if size == 1 {
            return Self { size, cells: SmallVec::from_buf_and_len([entry(0, 0); 9], 1) };
        }
        let mut cells = smallvec![0.0; size * size];
        for (j, column) in cells.chunks_mut(size).enumerate() {
            column.iter_mut().enumerate().for_each(|(i, cell)| *cell = entry(i, j));
        }
        Self { size, cells }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn transpose(&self) -> Self {
        Self::from_fn(self.size, |i, j| self[(j, i)])
    }

    #[inline]
    pub fn times(&self, other: &Self) -> Self {
        Self::from_fn(self.size, |i, j| (0..self.size).map(|k| self[(i, k)] * other[(k, j)]).sum())
    }

    #[inline]
    pub fn times_vector(&self, vector: &[f64]) -> Short {
        (0..self.size)
            .map(|i| vector.iter().enumerate().map(|(k, entry)| self[(i, k)] * entry).sum())
            .collect()
    }

    /// Writes this matrix times some `columns` to `rows`, one row after another.
    #[inline(always)]
    pub fn times_columns(&self, columns: &[f64], rows: &mut Vec<f64>) {
        rows.clear();
        if let [factor] = self.cells[..] {
            return rows.extend(columns.iter().map(|value| factor * value));
        }
        for i in 0..self.size {
            rows.extend(
                columns
                    .chunks_exact(self.size)
                    .map(|own| (0..self.size).map(|k| self[(i, k)] * own[k]).sum::<f64>()),
            );
        }
    }

    /// For this matrix F, returns the lower triangle W with WᵀW = (I + FFᵀ)⁻¹.
    #[inline(always)]
    pub fn shrinker(&self) -> Self {
        let size = self.size;
        if let [entry] = self.cells[..] {
            return Self::from_fn(1, |_, _| (1.0 + entry * entry).sqrt().recip());
        }
        // Rotating each column of F into the identity keeps the digits that forming FFᵀ would lose.
        let mut root = Self::from_fn(size, |i, j| f64::from(i == j));
        for column in self.cells.chunks(size) {
            let mut column = Short::from_slice(column);
            for j in 0..size {
                let length = (root[(j, j)].powi(2) + column[j].powi(2)).sqrt();
                let (cosine, sine) = (root[(j, j)] / length, column[j] / length);
                for i in j..size {
                    (root[(i, j)], column[i]) = (
                        cosine * root[(i, j)] + sine * column[i],
                        cosine * column[i] - sine * root[(i, j)],
                    );
                }
            }
        }
        let mut inverse = Self::from_fn(size, |_, _| 0.0);
        for j in 0..size {
            for i in j..size {
                let known: f64 = (j..i).map(|k| root[(i, k)] * inverse[(k, j)]).sum();
                inverse[(i, j)] = (f64::from(i == j) - known) / root[(i, i)];
            }
        }
        inverse
    }

    /// The logarithm of the determinant of a triangle.
    pub fn log_determinant(&self) -> f64 {
        (0..self.size).map(|j| self[(j, j)].ln()).sum()
    }
}
