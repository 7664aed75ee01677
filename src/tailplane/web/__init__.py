"""The web pages and the HTTP API: thin layers over flights and drivers."""
