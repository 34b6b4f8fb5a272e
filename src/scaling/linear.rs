//! The linear algebra of small matrices. It gives the same bits on every processor.

use crate::exec::Executor;
use crate::kernels::products::{add_scaled, combine, dot, dots};
use crate::{Result, memory};

/// A list of rows.
pub type Matrix = Vec<Vec<f32>>;

/// Computes a row for each of `items`, from about `products` multiplications.
pub(super) fn map_rows<T: Sync, R: Send>(
    exec: &Executor,
    items: &[T],
    products: usize,
    row: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let tasks = items.chunks(exec.task_len(items.len(), products / 32));
    let parts = exec.try_map(tasks, |items| items.iter().map(&row).collect::<Result<Vec<_>>>())?;
    Ok(parts.into_iter().flatten().collect())
}

/// `a b`
pub fn product(exec: &Executor, a: &Matrix, b: &Matrix) -> Result<Matrix> {
    let (vectors, len) = (exec.vectors(), b.first().map_or(0, Vec::len));
    map_rows(exec, a, b.len() * len, |factors| {
        let mut sums = memory::zeroed(len)?;
        combine(vectors, factors, b, &mut sums);
        Ok(sums)
    })
}

/// `a b'`, where longer rows of `b` are cut short.
pub fn product_transposed(exec: &Executor, a: &Matrix, b: &Matrix) -> Result<Matrix> {
    let (vectors, len) = (exec.vectors(), a.first().map_or(0, Vec::len));
    map_rows(exec, a, b.len() * len, |row| {
        let mut products = memory::zeroed(b.len())?;
        dots(vectors, row, b, &mut products);
        Ok(products)
    })
}

pub(super) fn identity(size: usize) -> Matrix {
    (0..size).map(|i| (0..size).map(|j| f32::from(i == j)).collect()).collect()
}

/// Gram-Schmidt, twice over for accuracy. Rows that add no direction are dropped.
pub(super) fn orthonormalise(rows: Matrix) -> Matrix {
    let mut basis = Matrix::new();
    for mut row in rows {
        let before = dot(&row, &row).sqrt();
        for known in basis.iter().chain(&basis) {
            let along = dot(&row, known);
            add_scaled(&mut row, -along, known);
        }
        let norm = dot(&row, &row).sqrt();
        if norm > 1e-6 * before {
            row.iter_mut().for_each(|value| *value /= norm);
            basis.push(row);
        }
    }
    basis
}

/// The eigenvectors, as rows, of a matrix's symmetric part, by Jacobi's rotations.
pub fn eigenvectors(matrix: &Matrix) -> Matrix {
    let size = matrix.len();
    let symmetric = |i: usize| (0..size).map(|j| matrix[i][j] + matrix[j][i]).collect();
    let (mut a, mut vectors): (Matrix, _) = ((0..size).map(symmetric).collect(), identity(size));
    let negligible = 1e-7 * a.iter().flatten().fold(0.0, |most: f32, value| most.max(value.abs()));
    for _ in 0..12 {
        for (p, q) in (0..size).flat_map(|q| (0..q).map(move |p| (p, q))) {
            if a[p][q].abs() <= negligible {
                continue;
            }
            let ratio = (a[q][q] - a[p][p]) / (2.0 * a[p][q]);
            let tan = ratio.signum() / (ratio.abs() + (ratio * ratio + 1.0).sqrt());
            let cos = 1.0 / (tan * tan + 1.0).sqrt();
            let turn = |x: f32, y: f32| (cos * (x - tan * y), cos * (tan * x + y));
            for rows in [&mut a, &mut vectors] {
                let [first, second] = rows.get_disjoint_mut([p, q]).expect("p < q");
                first.iter_mut().zip(second).for_each(|(x, y)| (*x, *y) = turn(*x, *y));
            }
            a.iter_mut().for_each(|row| (row[p], row[q]) = turn(row[p], row[q]));
        }
    }
    vectors
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hashing::scramble;

    #[test]
    fn eigenvectors_are_orthonormal_and_diagonalise() {
        let exec = Executor::new(Some(1));
        for size in [1, 2, 5, 32] {
            let entry = |i: u64, j: u64| (scramble(i * j + i + j) % 200) as f32 / 100.0 - 1.0;
            let matrix = (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect();
            let vectors = eigenvectors(&matrix);
            let turned = product(&exec, &vectors, &matrix).unwrap();
            let diagonal = product_transposed(&exec, &turned, &vectors).unwrap();
            let unit = product_transposed(&exec, &vectors, &vectors).unwrap();
            for (i, j) in (0..size as usize).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                assert!((unit[i][j] - f32::from(i == j)).abs() < 1e-4);
                assert!(i == j || diagonal[i][j].abs() < 1e-4);
            }
        }
    }
}
