//! The components that come with Partita.
