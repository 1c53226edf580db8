from tests.pull.conftest import engine, shared_engine

__all__ = ["engine", "shared_engine"]
