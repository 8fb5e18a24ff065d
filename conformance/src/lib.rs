//! Property tests that any device must pass.
