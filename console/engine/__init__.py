"""The process that holds the credentials, runs pulls and pushes, and serves the socket."""
