"""HTTP to an API server: connections, credentials, retries and JSON. It knows no resources."""
