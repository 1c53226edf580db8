"""The settings of one push target: `[targets.NAME]` in `config.toml`."""

from console.config.environment import Section


class Target(Section, frozen=True, kw_only=True):
    environment: str
    datasource: str
    table: str
