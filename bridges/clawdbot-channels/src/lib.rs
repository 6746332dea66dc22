//! The clawdbot-bridge module: OpenClaw's channel plugins as Kite channels.
