"""Offboarding: one write that revokes a leaver, hands over their content and unlicenses them."""
