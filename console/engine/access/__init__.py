"""Answers about who can see what. They join permissions with the pulls and the pushes."""
