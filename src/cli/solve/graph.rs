//! The tree of fronts and its schedule, in Graphviz's language.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tessal::sparse::Front;

use crate::cli::{Error, Result, files};

/// The most fronts that are drawn, which are the roots of the subtrees with the most work. Graphviz
/// cannot lay out thousands of fronts, nor anyone read them.
const MOST_FRONTS: usize = 40;

/// A number of fronts, and their flops.
#[derive(Clone, Copy, Default)]
struct Work(usize, f64);

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        *self = Self(self.0 + other.0, self.1 + other.1);
    }
}

/// Checks the path of the graph. Its ending keeps it apart from the solution's file.
pub fn check_output(path: &Path, inputs: &[&PathBuf]) -> Result<()> {
    match path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("dot") || ending.eq_ignore_ascii_case("gv")
    }) {
        true => files::check_output(path, inputs.iter().copied()).map(drop),
        false => Err(Error::file(path, "the name must end in .dot or .gv")),
    }
}

/// Writes the graph. Each wave that has a drawn front is a row, and time runs upwards.
pub fn write(to: &mut dyn Write, fronts: &[Front]) -> io::Result<()> {
    let mut subtrees = Vec::from_iter(fronts.iter().map(|front| Work(1, front.flops)));
    for (index, front) in fronts.iter().enumerate() {
        let subtree = subtrees[index];
        front.parent.inspect(|&parent| subtrees[parent] += subtree);
    }
    // A parent comes before its children in this order.
    let mut order = Vec::from_iter((0..fronts.len()).rev());
    order.sort_by(|&x, &y| subtrees[y].1.total_cmp(&subtrees[x].1));
    let (drawn, others) = order.split_at(MOST_FRONTS.min(order.len()));
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    let mut hidden = BTreeMap::<_, Work>::new();
    drawn.iter().for_each(|&index| waves.entry(fronts[index].wave).or_default().push(index));
    for &index in others
        .iter()
        .filter(|&&index| fronts[index].parent.is_none_or(|parent| drawn.contains(&parent)))
    {
        *hidden.entry(fronts[index].parent).or_default() += subtrees[index];
    }

    writeln!(to, "digraph fronts {{\n  rankdir=BT; nodesep=0.15; ranksep=0.25")?;
    writeln!(to, "  node [shape=box, style=filled, fontname=\"sans-serif\", fontsize=10]")?;
    let mut before = None;
    for (wave, in_wave) in &waves {
        let stage = fronts[in_wave[0]].stage + 1;
        writeln!(
            to,
            "  {{ rank=same\n    w{wave} [label=\"wave {}\\nstage {stage}\", shape=plaintext, style=\"\"]",
            wave + 1
        )?;
        for &index in in_wave {
            let Front { rows, cols, pivots, rank, rounds, .. } = fronts[index];
            let dead =
                if rank < pivots { format!(", {} dead", pivots - rank) } else { String::new() };
            let (path, colour) = rounds.map_or(("dense".to_owned(), "#fdd0a2"), |rounds| {
                (format!("rounds: {rounds}"), "#c6dbef")
            });
            writeln!(
                to,
                "    f{index} [label=\"{rows} × {cols}\\npivots: {pivots}{dead}\\n{path}\", fillcolor=\"{colour}\"]"
            )?;
        }
        writeln!(to, "  }}")?;
        before
            .replace(wave)
            .map_or(Ok(()), |before| writeln!(to, "  w{before} -> w{wave} [color=gray]"))?;
    }
    for &index in drawn {
        fronts[index].parent.map_or(Ok(()), |parent| writeln!(to, "  f{index} -> f{parent}"))?;
    }
    for (index, (parent, Work(count, flops))) in hidden.into_iter().enumerate() {
        writeln!(
            to,
            "  s{index} [label=\"fronts: {count}\\n{flops:.0e} flops\", fillcolor=\"#f0f0f0\", color=gray]"
        )?;
        parent.map_or(Ok(()), |parent| writeln!(to, "  s{index} -> f{parent} [color=gray]"))?;
    }
    writeln!(to, "}}")
}
