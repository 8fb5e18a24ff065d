//! The choice of a device among several.

use tessal::device::{Device, Info, Kind, Memory, Priority, Stream};
use tessal::registry::{self, Backend};
use tessal::{Error, Result};

struct Card(Info);

// SAFETY: it gives out nothing.
unsafe impl Device for Card {
    fn info(&self) -> &Info {
        &self.0
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        Err(Error::out_of_memory(bytes))
    }

    fn stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        Err(Error::device("it has no streams"))
    }
}

/// The first is a processor.
fn info(index: usize) -> Info {
    Info::new(format!("card:{index}"), if index == 0 { Kind::Cpu } else { Kind::Gpu }, 0)
}

inventory::submit! {
    Backend::new("card", || Ok((0..4).map(info).collect()), |index| Ok(Box::new(Card(info(index))))).with_preference(100)
}

#[test]
fn the_processes_of_a_machine_take_its_gpus_in_turn() {
    let taken =
        |name| [0, 1, 2, 3].map(|place| registry::in_turn(name, place).unwrap().info().index());
    assert_eq!(taken(Some("card")), [1, 2, 3, 1]);
    assert_eq!(taken(Some("card:2")), [2; 4]);
    if std::env::var_os("TESSAL_DEVICE").is_none() {
        assert_eq!(taken(None), [1, 2, 3, 1]);
    }
    assert!(matches!(registry::in_turn(Some("nothing"), 1), Err(Error::UnknownDevice { .. })));
}
