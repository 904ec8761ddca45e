//! Ballista sessions that know the functions.

use ballista::prelude::SessionContextExt;
use ballista_core::utils::default_session_builder;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::prelude::{SessionConfig, SessionContext};

/// Ballista's default state, with the functions. The scheduler and the executors need it.
///
/// # Errors
///
/// If Ballista cannot make its own.
pub fn session_state(config: SessionConfig) -> Result<SessionState> {
    let mut state = default_session_builder(config)?;
    crate::register_in(&mut state).map(|()| state)
}

/// A session whose queries run on the `linreg-scheduler` at a URL such as `df://localhost:50050`.
///
/// # Errors
///
/// If the URL is malformed. Nothing is sent until the first query.
pub async fn connect(url: &str) -> Result<SessionContext> {
    // Connecting replaces a state's functions with Ballista's own, so ours go in afterwards.
    SessionContext::remote(url).await.inspect(crate::register)
}
