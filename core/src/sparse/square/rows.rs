//! A square pattern by rows, with the place of each entry among the caller's values.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::op::{MIRRORED_ENTRY, SparseRows};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

use crate::base::{Result, host};
use crate::sparse::ordering::Graph;
use crate::sparse::pattern::Lists;
use crate::sparse::threads::Threads;

/// The rows that one task takes.
const TASK_ROWS: usize = 1 << 12;

/// The tables of a [`SparseRows`].
pub(super) struct Rows {
    pub starts: Vec<u32>,
    /// The column of each entry, ascending within a row, and its place.
    pub entries: Vec<[u32; 2]>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of(&self, i: usize) -> &[[u32; 2]] {
        &self.entries[self.starts[i] as usize..self.starts[i + 1] as usize]
    }

    /// The rows of a matrix that is given by columns.
    pub fn of_matrix(pattern: &Lists) -> Result<Self> {
        let n = pattern.len();
        let mut starts = host::filled(0u32, n + 2)?;
        pattern.indices.iter().for_each(|&i| starts[i + 2] += 1);
        (1..n + 2).for_each(|i| starts[i] += starts[i - 1]);
        let mut entries = host::zeros::<[u32; 2]>(pattern.indices.len())?;
        for j in 0..n {
            for place in pattern.range(j) {
                let end = &mut starts[pattern.indices[place] + 1];
                entries[*end as usize] = [j as u32, place as u32];
                *end += 1;
            }
        }
        starts.pop();
        Ok(Self { starts, entries })
    }

    /// The rows of the adjoint of a matrix that is given by columns.
    pub fn of_adjoint(pattern: &Lists) -> Result<Self> {
        let entry = |(place, &i): (usize, &usize)| [i as u32, place as u32 | MIRRORED_ENTRY];
        Ok(Self {
            starts: host::collect(pattern.starts.iter().map(|&start| start as u32))?,
            entries: host::collect(pattern.indices.iter().enumerate().map(entry))?,
        })
    }

    /// The rows of the Hermitian matrix that a pattern stands for. An entry above the diagonal counts
    /// only if its mirror image is not stored.
    pub fn of_hermitian(pattern: &Lists, threads: Threads) -> Result<Self> {
        if let Some(rows) = Self::of_symmetric_pattern(pattern, threads)? {
            return Ok(rows);
        }
        let stored = Self::of_matrix(pattern)?;
        let (starts, entries) =
            concatenate(pattern.len(), threads, &|i, out: &mut Vec<[u32; 2]>| {
                let (mut direct, mut mirrored) = (stored.of(i), pattern.range(i));
                host::reserve(out, direct.len() + mirrored.len())?;
                while !direct.is_empty() || !mirrored.is_empty() {
                    let column = direct.first().map_or(u32::MAX, |entry| entry[0]);
                    let other = if mirrored.is_empty() {
                        u32::MAX
                    } else {
                        pattern.indices[mirrored.start] as u32
                    };
                    let is_direct = match column.cmp(&other) {
                        Less => true,
                        Equal => column as usize <= i,
                        Greater => false,
                    };
                    out.push(if is_direct {
                        direct[0]
                    } else {
                        [other, mirrored.start as u32 | MIRRORED_ENTRY]
                    });
                    direct = &direct[usize::from(column <= other)..];
                    mirrored.start += usize::from(other <= column);
                }
                Ok(())
            })?;
        Ok(Self { starts: host::collect(starts.into_iter().map(|start| start as u32))?, entries })
    }

    /// [`of_hermitian`](Self::of_hermitian) with no transposition, if every entry's mirror image is stored.
    fn of_symmetric_pattern(pattern: &Lists, threads: Threads) -> Result<Option<Self>> {
        let (mut entries, is_symmetric) =
            (host::zeros(pattern.indices.len())?, AtomicBool::new(true));
        let excess_above = AtomicIsize::new(0);
        for_each_list(&pattern.starts, &mut entries, threads, &|first, lists| {
            let mut excess = 0;
            for (i, row) in (first..).zip(lists).take_while(|_| is_symmetric.load(Relaxed)) {
                for (entry, place) in row.iter_mut().zip(pattern.range(i)) {
                    let j = pattern.indices[place];
                    excess += i.cmp(&j) as isize;
                    *entry = match j.cmp(&i) {
                        Greater => [j as u32, place as u32 | MIRRORED_ENTRY],
                        Equal => [j as u32, place as u32],
                        Less => {
                            let found = pattern[j].binary_search(&i);
                            found
                                .inspect_err(|_| is_symmetric.store(false, Relaxed))
                                .map_or([0; 2], |found| {
                                    [j as u32, (pattern.starts[j] + found) as u32]
                                })
                        }
                    };
                }
            }
            excess_above.fetch_add(excess, Relaxed);
        })?;
        let starts = host::collect(pattern.starts.iter().map(|&start| start as u32))?;
        Ok((is_symmetric.into_inner() && excess_above.into_inner() == 0)
            .then_some(Self { starts, entries }))
    }

    /// The rows that are [long](SparseRows::LONG).
    pub fn long_rows(&self) -> Result<Vec<u32>> {
        host::collect(
            (0..self.len() as u32).filter(|&i| self.of(i as usize).len() > SparseRows::LONG),
        )
    }

    /// The graph of a Hermitian matrix.
    pub fn graph(&self, threads: Threads) -> Result<Graph> {
        let mut starts = host::zeros(self.len() + 1)?;
        threads.for_each_chunk(&mut starts[1..], TASK_ROWS, |first, lens: &mut [usize]| {
            for (i, len) in (first..).zip(lens) {
                let has_diagonal =
                    self.of(i).binary_search_by_key(&(i as u32), |entry| entry[0]).is_ok();
                *len = self.of(i).len() - usize::from(has_diagonal);
            }
            Ok(())
        })?;
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        let mut neighbours = host::zeros(starts[self.len()])?;
        for_each_list(&starts, &mut neighbours, threads, &|first, lists| {
            for (i, list) in (first..).zip(lists) {
                let others = self.of(i).iter().map(|entry| entry[0]).filter(|&j| j as usize != i);
                list.iter_mut().zip(others).for_each(|(neighbour, j)| *neighbour = j);
            }
        })?;
        Ok(Graph { starts, neighbours })
    }

    /// The graph of `B + Bᵀ`, where row `j` of `B` is row `row_of[j]` of this matrix, which has a `pattern`.
    pub fn permuted_graph(
        &self,
        pattern: &Lists,
        row_of: &[u32],
        vertex_of_row: &[u32],
        threads: Threads,
    ) -> Result<Graph> {
        let (starts, neighbours) = concatenate(self.len(), threads, &|j, out: &mut Vec<u32>| {
            let row = self.of(row_of[j] as usize);
            host::reserve(out, row.len() + pattern[j].len())?;
            let is_new = |v: &u32| row.binary_search_by_key(v, |entry| entry[0]).is_err();
            let of_column = pattern[j].iter().map(|&i| vertex_of_row[i]).filter(is_new);
            out.extend(
                row.iter().map(|entry| entry[0]).chain(of_column).filter(|&v| v as usize != j),
            );
            Ok(())
        })?;
        Ok(Graph { starts, neighbours })
    }
}

/// The work on some consecutive lists, given the index of the first.
type ListsTask<'a, E> = &'a (dyn Fn(usize, &mut dyn Iterator<Item = &mut [E]>) + Sync);

/// Runs a task on runs of the lists that lie between some `starts` in `elements`.
pub(super) fn for_each_list<E: Send>(
    starts: &[usize],
    mut elements: &mut [E],
    threads: Threads,
    task: ListsTask<E>,
) -> Result<()> {
    let count = starts.len() - 1;
    let runs = (0..count).step_by(TASK_ROWS).map(|first| {
        let ends = &starts[first..=count.min(first + TASK_ROWS)];
        (
            first,
            ends,
            elements
                .split_off_mut(..ends[ends.len() - 1] - ends[0])
                .expect("the starts fit the elements"),
        )
    });
    threads.for_each(runs, |(first, ends, mut rest)| {
        task(
            first,
            &mut ends.windows(2).filter_map(|ends| rest.split_off_mut(..ends[1] - ends[0])),
        );
        Ok(())
    })
}

/// Joins the lists that `append` makes for each of `count` items. Returns where each starts, followed
/// by their total length, and the elements.
pub(super) fn concatenate<E: bytemuck::Pod + Send + Sync>(
    count: usize,
    threads: Threads,
    append: &(dyn Fn(usize, &mut Vec<E>) -> Result<()> + Sync),
) -> Result<(Vec<usize>, Vec<E>)> {
    let (mut starts, mut parts) =
        (host::filled(0, count + 1)?, vec![Vec::new(); count.div_ceil(TASK_ROWS)]);
    threads.for_each(
        starts[1..].chunks_mut(TASK_ROWS).zip(&mut parts).enumerate(),
        |(task, (lens, part))| {
            for (item, len) in (task * TASK_ROWS..).zip(lens) {
                let before = part.len();
                append(item, part)?;
                *len = part.len() - before;
            }
            Ok(())
        },
    )?;
    (1..=count).for_each(|item| starts[item] += starts[item - 1]);
    let mut all = host::zeros(starts[count])?;
    let mut rest = &mut all[..];
    let places = parts
        .into_iter()
        .map(|part| (rest.split_off_mut(..part.len()).expect("the lengths add up"), part));
    threads.for_each(places, |(place, part)| {
        place.copy_from_slice(&part);
        Ok(())
    })?;
    Ok((starts, all))
}
