//! Clients for OpenAI-compatible servers and Anthropic.
