//! The choices that a class leaves open on a device, as points to search and as tuning entries.

use tessal_core::Precision;
use tessal_core::tuning::{Entry, Param, Space, Tuning};

use toml_edit::Table;

use crate::file::{entry_table, text_of};
use crate::search::Point;
use crate::{Result, SizeClass};

/// What can be chosen for one class in one precision. A [`Point`] has the values of a kernel's
/// parameters, if there is a kernel to choose, and then those of the driver's.
pub struct Choices {
    pub class: SizeClass,
    pub precision: Precision,
    /// The space of each kernel, which is an arm of the search, or one `None` if no kernel is
    /// chosen.
    kernels: Vec<Option<Space>>,
    /// The driver's parameters that are chosen.
    driver: Vec<Param>,
}

impl Choices {
    /// Collects the choices that a tuning's spaces offer for a class. Returns `None` if there are
    /// none.
    pub fn of(class: &SizeClass, precision: Precision, tuning: &Tuning) -> Option<Self> {
        let spaces = tuning.spaces().iter().filter(|space| {
            space.routine() == class.subject && space.precisions().contains(&precision)
        });
        let (kernels, drivers): (Vec<&Space>, Vec<_>) = spaces.partition(|s| s.variant().is_some());
        let mut kernels = Vec::from_iter(kernels.into_iter().map(|&space| Some(space)));
        if !class.chooses_kernel || kernels.is_empty() {
            kernels = vec![None];
        }
        let params = drivers.iter().flat_map(|space| space.params()).copied();
        let driver = params.filter(|(name, _)| class.driver_params.contains(name)).collect();
        let choices = Self { class: class.clone(), precision, kernels, driver };
        (choices.dimensions() > 0
            && class.suits(tuning)
            && class.routine.precisions().contains(&precision))
        .then_some(choices)
    }

    fn kernel_params(&self, arm: usize) -> &'static [Param] {
        self.kernels[arm].map_or(&[], |space| space.params())
    }

    /// The values along each axis of each arm.
    pub fn arms(&self) -> Vec<Vec<&'static [u32]>> {
        let axes = |arm| self.kernel_params(arm).iter().chain(&self.driver).map(|p| p.1).collect();
        (0..self.kernels.len()).map(axes).collect()
    }

    /// The most axes that an arm has.
    pub fn dimensions(&self) -> usize {
        self.arms().iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The tuning entry for a point's kernel, unless there is none or its space's rule forbids the
    /// values.
    fn kernel(&self, point: &Point) -> Option<Entry> {
        self.kernels[point.arm]?.entry(self.precision, &point.values)
    }

    pub fn is_valid(&self, point: &Point) -> bool {
        self.kernels[point.arm].is_none() || self.kernel(point).is_some()
    }

    /// Returns the points to try first: each kernel that the tuning has for the subject in any
    /// precision, with the driver's values that are in force. The entries for this class come
    /// first.
    pub fn seeds(&self, tuning: &Tuning) -> Vec<Point> {
        let in_force = || tuning.matching(self.class.subject, self.precision, self.class.shape);
        let of_driver = Vec::from_iter(self.driver.iter().map(|&(name, values)| {
            let current = in_force().filter(|e| e.variant().is_none()).find_map(|e| e.param(name));
            current.map_or(values[values.len() / 2], |value| value as u32)
        }));
        if self.kernels[0].is_none() {
            return vec![Point { arm: 0, values: of_driver }];
        }
        let seed = |entry: &Entry| {
            let arm = self.kernels.iter().flatten().position(|space| space.is_for(entry))?;
            let of_kernel =
                self.kernel_params(arm).iter().map(|(name, _)| Some(entry.param(name)? as u32));
            let values =
                of_kernel.chain(of_driver.iter().copied().map(Some)).collect::<Option<_>>()?;
            Some(Point { arm, values })
        };
        in_force().take(2).chain(tuning.entries()).filter_map(seed).collect()
    }

    /// Returns the tuning entries that a point stands for, bounded to the class.
    pub fn entries(&self, point: &Point) -> Vec<Table> {
        let SizeClass { subject, min, max, .. } = self.class;
        let (params, variant) = (self.kernel_params(point.arm), self.variant(point));
        let (of_kernel, rest) = point.values.split_at(params.len());
        let parts = [(variant, params, of_kernel), (None, &self.driver, rest)];
        let entries = parts.into_iter().filter(|(_, params, _)| !params.is_empty());
        let table = |(variant, params, values): (_, &[Param], &[u32])| {
            let params = params.iter().zip(values).map(|(param, &v)| (param.0, v as usize));
            entry_table(subject, &[self.precision], min, max, variant, &Vec::from_iter(params))
        };
        entries.map(table).collect()
    }

    pub fn variant(&self, point: &Point) -> Option<&'static str> {
        self.kernels[point.arm]?.variant()
    }

    /// Returns the tuning as it would be if the point were kept.
    pub fn applied(&self, point: &Point, tuning: &Tuning) -> Result<Tuning> {
        Ok(tuning.with_table(&text_of(self.entries(point)))?)
    }

    /// Returns the tuning with the point serving every size, and no other kernel behind it.
    pub fn forced(&self, point: &Point, tuning: &Tuning) -> Result<Tuning> {
        let applied = self.applied(point, tuning)?;
        let count = self.entries(point).len();
        let entries = applied.entries()[..count].iter().rev();
        Ok(entries.fold(tuning.clone(), |tuning, entry| tuning.forcing(entry)))
    }

    /// Names a point's kernel and values, for people.
    pub fn describe(&self, point: &Point) -> String {
        let names = self.kernel_params(point.arm).iter().chain(&self.driver);
        let values = names.zip(&point.values).map(|((name, _), value)| format!("{name}={value}"));
        Vec::from_iter(self.variant(point).map(str::to_owned).into_iter().chain(values)).join(" ")
    }
}
