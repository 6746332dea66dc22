//! The conversation agent.
