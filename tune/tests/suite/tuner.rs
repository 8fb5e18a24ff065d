//! Whole runs of the tuner on the toy device.

use std::ops::ControlFlow;

use tessal_core::tuning::{Shape, Space, VERSION};
use tessal_core::{Precision, Queue};
use tessal_tune::{Error, Event, Options, SizeClass, Summary, Tuner, TuningFile};

use crate::toy::{self, BEST_RIGHT};

const SHAPE: Shape = Shape::new(256, 256, 256, 1);

/// The toy device with a `pace` in force, and the options that tune its products of order 256.
fn toy_with(pace: u32) -> (Queue, Options) {
    let queue = toy::open(&[]).0;
    let entry = format!("{{ routine = 'gemm', variant = 'toy', params.pace = {pace} }}");
    let table = format!("version = {VERSION}\nentry = [{entry}]");
    let queue = queue.with_tuning(queue.tuning().with_table(&table).unwrap());
    let classes = SizeClass::all(queue.tuning()).into_iter();
    let class = classes.filter(|class| class.subject == "gemm" && class.shape == SHAPE);
    let options = Options::default().with_classes(class).with_precisions([Precision::F32]);
    (queue, options.with_budget(100.0))
}

/// Runs the tuner, and returns its summary and the candidates that it found wrong.
fn run(queue: &Queue, options: &Options, file: Option<&TuningFile>) -> (Summary, Vec<String>) {
    let mut wrong = Vec::new();
    let mut progress = |event: Event| {
        if let Event::WrongAnswer { candidate, .. } = event {
            wrong.push(candidate.to_owned());
        }
        ControlFlow::Continue(())
    };
    let summary = Tuner::new(queue, options).unwrap().run(file, &mut progress).unwrap();
    (summary, wrong)
}

#[test]
fn the_fastest_right_candidate_wins_and_is_saved() {
    let (queue, options) = toy_with(20);
    let folder = tempfile::tempdir().unwrap();
    let file = TuningFile::new(folder.path().join("toy.toml"));
    let (summary, wrong) = run(&queue, &options, Some(&file));

    let [result] = &summary.results[..] else { panic!("{summary:?}") };
    assert_eq!(result.choice, Some(format!("toy pace={BEST_RIGHT}")));
    assert!(result.after_seconds >= 0.05 && result.before_seconds >= 0.2, "{result:?}");
    assert_eq!((result.timed, result.skipped), (3, 3));
    assert_eq!(wrong, ["toy pace=1", "toy pace=2"]);
    for tuning in [summary.tuning, file.applied_to(queue.tuning()).unwrap()] {
        let pace = tuning.matching("gemm", Precision::F32, SHAPE).find_map(|e| e.param("pace"));
        assert_eq!(pace, Some(BEST_RIGHT as usize));
    }
}

#[test]
fn an_incumbent_that_nothing_right_beats_stays() {
    let (queue, options) = toy_with(BEST_RIGHT);
    assert_eq!(run(&queue, &options, None).0.results[0].choice, None);
}

#[test]
fn a_callback_that_breaks_ends_the_run_after_the_class_in_hand() {
    let options = Options::default().with_budget(0.01);
    let tuner = Tuner::new(&toy::open(&[]).0, &options).unwrap();
    let summary = tuner.run(None, &mut |_| ControlFlow::Break(())).unwrap();
    assert_eq!(summary.results.len() + summary.left_out.len(), 1);
}

#[test]
fn a_run_with_no_class_is_refused() {
    let refusal = Tuner::new(&toy::open(&[]).0, &Options::default().with_classes([]));
    assert!(matches!(refusal, Err(Error::NothingToTune { .. })));
}

#[test]
fn a_space_that_no_listed_class_covers_gets_a_class() {
    let listed = SizeClass::all(toy::open(&[]).0.tuning()).len();
    let (queue, _) = toy::open(&[Space::driver("posv", &[("steps", &[1, 2])])]);
    let classes = SizeClass::all(queue.tuning());
    let [derived] = &classes[listed..] else { panic!("{classes:?}") };
    assert_eq!((derived.routine.name(), &derived.driver_params[..]), ("posv", &["steps"][..]));
}
