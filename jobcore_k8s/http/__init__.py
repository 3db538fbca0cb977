"""HTTP to an API server: connections, credentials, retries and JSON, all on aiohttp."""
