from tests.agent.conftest import repository, serve, serve_as

__all__ = ["repository", "serve", "serve_as"]
