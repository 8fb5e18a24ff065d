//! The layer that all GPU backends share.
