//! The tree of fronts and its schedule, in Graphviz's language.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tessal::sparse::Front;

use crate::cli::{Error, Result, files};

/// Graphviz cannot lay out thousands of fronts, nor anyone read them. Those of the subtrees with the most work are drawn.
const MOST_FRONTS: usize = 40;

/// The number of some fronts, and their flops.
#[derive(Clone, Copy, Default)]
struct Total(usize, f64);

impl std::ops::AddAssign for Total {
    fn add_assign(&mut self, other: Self) {
        *self = Self(self.0 + other.0, self.1 + other.1);
    }
}

/// Its ending keeps it apart from the solution's file.
pub fn check_place(path: &Path, inputs: &[&PathBuf]) -> Result<()> {
    match path
        .extension()
        .is_some_and(|own| own.eq_ignore_ascii_case("dot") || own.eq_ignore_ascii_case("gv"))
    {
        true => files::check_place(path, inputs.iter().copied()),
        false => Err(Error::file(path, "the name must end in .dot or .gv")),
    }
}

/// Each wave that has a drawn front is a row, and time runs upwards.
pub fn write(to: &mut dyn Write, fronts: &[Front]) -> io::Result<()> {
    let mut subtrees = Vec::from_iter(fronts.iter().map(|front| Total(1, front.flops)));
    for (index, front) in fronts.iter().enumerate() {
        let own = subtrees[index];
        front.parent.inspect(|&parent| subtrees[parent] += own);
    }
    // A parent comes before its children in this order.
    let mut order = Vec::from_iter((0..fronts.len()).rev());
    order.sort_by(|&x, &y| subtrees[y].1.total_cmp(&subtrees[x].1));
    let (drawn, others) = order.split_at(MOST_FRONTS.min(order.len()));
    let (mut waves, mut folded) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Total>::new());
    drawn.iter().for_each(|&index| waves.entry(fronts[index].wave).or_default().push(index));
    for &index in others
        .iter()
        .filter(|&&index| fronts[index].parent.is_none_or(|parent| drawn.contains(&parent)))
    {
        *folded.entry(fronts[index].parent).or_default() += subtrees[index];
    }

    writeln!(to, "digraph fronts {{\n  rankdir=BT; nodesep=0.15; ranksep=0.25")?;
    writeln!(to, "  node [shape=box, style=filled, fontname=\"sans-serif\", fontsize=10]")?;
    let mut before = None;
    for (wave, own) in &waves {
        let stage = fronts[own[0]].stage + 1;
        writeln!(
            to,
            "  {{ rank=same\n    w{wave} [label=\"wave {}\\nstage {stage}\", shape=plaintext, style=\"\"]",
            wave + 1
        )?;
        for &index in own {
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
    for (index, (parent, Total(count, flops))) in folded.into_iter().enumerate() {
        writeln!(
            to,
            "  s{index} [label=\"fronts: {count}\\n{flops:.0e} flops\", fillcolor=\"#f0f0f0\", color=gray]"
        )?;
        parent.map_or(Ok(()), |parent| writeln!(to, "  s{index} -> f{parent} [color=gray]"))?;
    }
    writeln!(to, "}}")
}
