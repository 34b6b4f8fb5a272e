//! The two forms that the labels of a layer can have.

use std::borrow::Cow;

use ndarray::ArrayD;

use crate::Result;
use crate::exec::Executor;
use crate::kernels::sheet::Sheet;
use crate::labels::{LabelRows, Lattice, label_array};

/// Labels, in the form in which the last move left them.
pub enum LabelMap {
    Framed(Lattice),
    Swept(Sheet),
}

impl LabelMap {
    pub fn rows(&self) -> &dyn LabelRows {
        match self {
            Self::Framed(lattice) => lattice,
            Self::Swept(sheet) => sheet,
        }
    }

    pub fn lattice(&self, exec: &Executor) -> Result<Cow<'_, Lattice>> {
        match self {
            Self::Framed(lattice) => Ok(Cow::Borrowed(lattice)),
            Self::Swept(sheet) => sheet.to_lattice(exec).map(Cow::Owned),
        }
    }

    pub fn into_lattice(self, exec: &Executor) -> Result<Lattice> {
        match self {
            Self::Framed(lattice) => Ok(lattice),
            Self::Swept(sheet) => sheet.to_lattice(exec),
        }
    }

    /// The labels counted from `start`, with `start - 1` for left-out pixels.
    pub fn to_array(&self, exec: &Executor, start: i32) -> Result<ArrayD<i32>> {
        let vectors = exec.vectors();
        match self {
            Self::Framed(lattice) => lattice.to_array(exec, start),
            Self::Swept(sheet) => label_array(exec, sheet.grid(), |y, row| {
                sheet.read_row(vectors, y, start as u32, row)
            }),
        }
    }
}
