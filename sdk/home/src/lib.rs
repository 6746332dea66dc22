//! The paths and files of a Kite home.
