//! Strict loopback stand-ins for Telegram, Discord and model providers.
