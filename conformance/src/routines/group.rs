//! Groups of fixed cases, which run whatever the seed.

use tessal_core::Uplo;

use crate::Effort;
use crate::case::{Blocks, Case};
use crate::stage::Place;

/// Fixed cases that make one check.
pub struct Group {
    pub name: &'static str,
    /// The least effort at which the cases run.
    pub effort: Effort,
    /// Whether the cases cost so much that a run of every precision gives them only one precision.
    pub sampled: bool,
    pub cases: Vec<Case>,
}

impl Group {
    pub fn quick(name: &'static str, cases: impl IntoIterator<Item = Case>) -> Self {
        Self { name, effort: Effort::Quick, sampled: false, cases: cases.into_iter().collect() }
    }

    pub fn standard(name: &'static str, cases: impl IntoIterator<Item = Case>) -> Self {
        Self { effort: Effort::Standard, ..Self::quick(name, cases) }
    }

    pub fn thorough(name: &'static str, cases: impl IntoIterator<Item = Case>) -> Self {
        Self { effort: Effort::Thorough, ..Self::quick(name, cases) }
    }

    pub fn sampled(self) -> Self {
        Self { sampled: true, ..self }
    }

    /// Returns this group, followed by others.
    pub fn and(self, mut others: Vec<Self>) -> Vec<Self> {
        others.insert(0, self);
        others
    }

    /// A batch with more members than the second and third axes of a GPU's grid can count.
    pub fn many_members(case: Case) -> Self {
        Self::standard("65,537 members", [Case { batch: 65_537, repeats: 0, ..case }])
    }

    /// Single matrices whose panels go to the host while the device makes an update.
    pub fn hybrid(cases: impl IntoIterator<Item = Case>) -> Self {
        let blocks = Some(Blocks { look_ahead: true, hybrid: true, ..Blocks::new(40, 16) });
        Self::standard("panels on the host", cases.into_iter().map(|case| Case { blocks, ..case }))
    }

    /// A case with every operand backwards and forwards, with unit and other increments.
    pub fn increments(case: Case) -> Self {
        let [unit, apart] = [Place::PACKED, Place::STRIDED];
        let places = [
            [unit.backwards(), apart, apart.backwards()],
            [apart, unit.backwards(), apart],
            [apart.backwards(), apart.backwards(), unit.backwards()],
        ];
        Self::standard("increments", places.map(|places| Case { places, repeats: 0, ..case }))
    }

    /// The group that every routine gets: a batch by offset table with its members out of order,
    /// and then with inputs that repeat too.
    pub fn by_table() -> Self {
        let case = Case { batch: 5, repeats: 0, ..Case::new([5, 3, 4]) };
        let repeating = Place { broadcast: true, by_rows: true, ..Place::TABLED };
        Self::quick(
            "offset tables",
            [case.placed(Place::TABLED), Case { option: 1, ..case.placed(repeating) }],
        )
    }

    /// The groups of a routine that only writes a triangle.
    pub fn of_triangles() -> Vec<Self> {
        let packed = Case { option: 1, uplo: Uplo::Upper, unit: true, ..Case::new([520, 0, 0]) };
        vec![
            Self::standard("large", [Case::new([520, 0, 0]).placed(Place::ODD), packed]).sampled(),
            Self::many_members(Case::new([2, 0, 0])).sampled(),
        ]
    }
}
