//! Ballista sessions with linreg's SQL functions registered.

use std::net::Ipv6Addr;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use ballista_core::utils::default_session_builder;
use datafusion::error::Result;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};

/// The largest gRPC message, in bytes. Ballista's 16 MiB cannot hold a summary of 1,000 columns.
pub const MOST_MESSAGE_BYTES: u32 = i32::MAX.cast_unsigned();

/// Formats a host for `host:port`, where an IPv6 address needs brackets.
pub fn host_in_url(host: String) -> String {
    if host.parse::<Ipv6Addr>().is_ok() { format!("[{host}]") } else { host }
}

/// Ballista's default session state with linreg's functions, for the scheduler and the executors.
///
/// # Errors
///
/// If Ballista cannot build its default state.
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
    let config = SessionConfig::new_with_ballista()
        .with_ballista_grpc_client_max_message_size(MOST_MESSAGE_BYTES as usize);
    let state = SessionStateBuilder::new().with_config(config).with_default_features().build();
    // Connecting replaces a state's functions with Ballista's own, so ours go in afterwards.
    SessionContext::remote_with_state(url, state).await.inspect(crate::register)
}
