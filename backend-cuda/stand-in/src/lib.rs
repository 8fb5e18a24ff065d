//! A stand-in for NVIDIA's driver and for NVRTC, in one library, for tests.
//!
//! As `libcuda.so.1` it poses as the cards of `cards.toml`. It refuses any launch that such a card
//! would, and counts the others, but executes nothing. With a real driver behind it, it instead
//! *holds* a real GPU to one card's multiprocessors, shared memory and instruction set.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `STAND_IN_CARDS` | The names of the cards, with commas between them |
//! | `STAND_IN_REAL_DRIVER` | The path of a real driver, whose first GPU is held to the first card |
//! | `STAND_IN_REAL_NVRTC` | The path of a real NVRTC. Without one, nothing is compiled |
//! | `STAND_IN_VERSION` | The driver's version of CUDA, such as 12020 |
//! | `STAND_IN_INIT` | The code with which `cuInit` fails |
//! | `STAND_IN_UNCOMPILABLE` | No program compiles that has this text in it |
//! | `STAND_IN_COOPERATIVE_BLOCKS` | A cooperative launch of more blocks is refused, without notice |
//! | `STAND_IN_LOSE_BLOCK` | If set, the last block of a cooperative launch never runs |

#![cfg(target_os = "linux")]
#![allow(non_snake_case, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]
#![allow(clippy::undocumented_unsafe_blocks, reason = "the conditions are those of `cuda.h`")]

#[macro_use]
mod real;

mod card;
mod compiler;
mod cubin;
mod devices;
mod kernels;
mod streams;

pub use card::Card;

/// The value of one of the variables above.
fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(format!("STAND_IN_{name}")).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("STAND_IN_{name} cannot be {text}")))
}
