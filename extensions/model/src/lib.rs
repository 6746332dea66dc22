//! The model module: one interface to every provider.
