from tests.support.loading import loader

__all__ = ["loader"]
