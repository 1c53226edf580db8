"""Works out what needs a person, and keeps the answer at hand."""
