"""The home folder, `config.toml` and the secrets that it refers to."""
